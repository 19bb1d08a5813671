"""Where PerfZero sends what it wrote: a bucket, a BigQuery table, and users' functions."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from benchmark_ops.compat.perfzero.flags import Flags, listed
from benchmark_ops.compat.perfzero.result_files import Document
from benchmark_ops.errors import BadInput, Unavailable
from benchmark_ops.pipeline.execution.pools import pool_for
from benchmark_ops.pipeline.uploads import call_upload
from benchmark_ops.storage.runs import Run

_OBJECTS = (
    *("ml_framework_info", "benchmark_result", "benchmark_info"),
    *("setup_info", "system_info", "process_info"),
)
_REDIRECTED = {"benchmark_results": "perfzero", "benchmark_results_dev": "perfzero_dev"}


class Destinations:
    def __init__(self, flags: Flags) -> None:
        """Check the flags, so that a slip is found before hours of measuring."""
        self._functions = listed(flags.result_upload_methods)
        self._project = flags.bigquery_project_name or ""
        self._bucket = flags.output_gcs_url or ""
        self._written: dict[Path, Document] = {}
        table = flags.bigquery_dataset_table_name or ""
        is_complete = self._project and re.fullmatch(r"\w+\.[\w-]+", table)
        if (self._project or table) and not is_complete:
            raise BadInput(
                "give --bigquery_project_name together with --bigquery_dataset_table_name, "
                "as DATASET.TABLE"
            )
        if self._bucket and not re.fullmatch(r"gs://[a-z0-9][\w.-]+(/[^/*]+)*/?", self._bucket):
            raise BadInput("--output_gcs_url is gs://BUCKET/PREFIX")
        for function in self._functions:
            if not re.fullmatch(r"\w+(\.\w+)+", function):
                raise BadInput(f"--result_upload_methods: {function!r} is not module.function")
        dataset = table.partition(".")[0]
        if dataset in _REDIRECTED:
            table = f"{_REDIRECTED[dataset]}.benchmark_summary"
        self._table = table

    def add(self, run: Run, folder: Path, summary: Document) -> None:
        self._run = run
        self._written[folder] = summary

    def send(self) -> list[str]:
        """Send everything, and return the failures' causes. One failure holds nothing else back."""
        written = self._written
        if not written:
            return []
        run = self._run
        causes: list[str | None] = []
        if self._bucket:
            causes.append(_attempt(lambda: self._copy(list(written))))
        if self._table:
            causes.append(_attempt(lambda: self._load(run, list(written.values()))))
        with pool_for(run, 0) as pool:
            for summary in written.values():
                for function in self._functions:
                    causes.append(call_upload(pool, function, summary))
        return list(dict.fromkeys(filter(None, causes)))

    def _copy(self, folders: list[Path]) -> None:
        from benchmark_ops.storage.gcs_store import GCSStore

        bucket = GCSStore(self._bucket)
        for folder in folders:
            for file in filter(Path.is_file, folder.rglob("*")):
                bucket.copy_in(str(file.relative_to(folder.parent)), file)

    def _load(self, run: Run, summaries: list[Document]) -> None:
        """One load job, which takes all the rows or none."""
        from google.cloud import bigquery

        from benchmark_ops.storage.bigquery_warehouse import connect
        from benchmark_ops.storage.google_errors import RETRY_SECONDS, as_unavailable

        schema = [
            bigquery.SchemaField("execution_timestamp", "TIMESTAMP", "REQUIRED"),
            bigquery.SchemaField("execution_id", "STRING", "REQUIRED"),
            *(bigquery.SchemaField(name, "STRING") for name in _OBJECTS),
        ]
        rows = [
            {name: json.dumps(summary[name]) for name in _OBJECTS}
            | {
                "execution_id": summary["execution_id"],
                "execution_timestamp": _timestamp(summary["execution_timestamp"]),
            }
            for summary in summaries
        ]
        address, retry = f"{self._project}.{self._table}", bigquery.DEFAULT_RETRY
        with as_unavailable(f"BigQuery's {address}"):
            client = connect(self._project)
            # A table that exists keeps its own schema, which may have gained columns.
            table = client.create_table(
                bigquery.Table(address, schema),
                exists_ok=True,
                retry=retry.with_timeout(RETRY_SECONDS),
            )
            config = bigquery.LoadJobConfig(schema=table.schema, write_disposition="WRITE_APPEND")
            job_id = f"benchmark_ops_perfzero_{run.id}"
            client.load_table_from_json(rows, table, job_id=job_id, job_config=config).result()


def _attempt(send: Callable[[], None]) -> str | None:
    try:
        send()
    except Unavailable as error:
        return str(error)
    return None


def _timestamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%F %T.%f}"
