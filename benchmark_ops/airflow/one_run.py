"""One run of a suite's DAG, in a temporary Airflow on SQLite that opens no ports."""

import importlib.util
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from benchmark_ops.cluster.settings import cluster_from_variables
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.records import Options
from benchmark_ops.redaction import last_part
from benchmark_ops.report.progress import show_progress
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.builds import paired
from benchmark_ops.suite.loading import load_suite
from benchmark_ops.suite.selection import select

log = logging.getLogger(__name__)


def run_through_airflow(
    store: Store, warehouse: str | None, suite_file: Path, options: Options
) -> Run:
    suite = paired(load_suite(suite_file), options.pairing)
    chosen = list(select(suite, options, suite_file).suite.benchmarks_by_name)
    _check_builds(options)
    if not importlib.util.find_spec("airflow"):
        raise BadInput("--airflow needs benchmark-ops to be installed with its `airflow` extra")
    log.info("starting Airflow")
    with tempfile.TemporaryDirectory(prefix="benchmark-ops-airflow-") as folder:
        home = Path(folder)
        (home / "dags").mkdir()
        factory = "comparison_dag" if options.pairing else "benchmark_dag"
        more = "" if options.pairing else f", warehouse={warehouse!r}"
        (home / "dags/suite_dag.py").write_text(
            f"from benchmark_ops.airflow.dag import {factory}\n\n"
            f"dag = {factory}({str(suite_file.absolute())!r}, store={store.address!r}{more})\n"
        )
        (home / "options.json").write_text(options.model_dump_json())
        (home / "benchmarks.json").write_text(json.dumps(chosen))
        # Airflow logs to both of its streams, so progress gets a copy of ours.
        progress = os.dup(sys.stderr.fileno())
        with (home / "airflow.log").open("wb") as airflow_log, os.fdopen(progress):
            subprocess.run(
                [sys.executable, "-P", "-m", __name__, str(progress), str(time.time())],
                env=airflow_variables(home),
                stdout=airflow_log,
                stderr=airflow_log,
                pass_fds=[progress],
                check=False,
            )
        ending = last_part((home / "airflow.log").read_text(errors="replace"), 3000)
        if not (home / "outcome.json").exists():
            raise StepFailed(f"Airflow could not run the DAG. Its log ends:\n{ending}")
        outcome = json.loads((home / "outcome.json").read_text())
    log.info("Airflow's DAG run: %s", outcome["state"])
    return Run(store, suite.name, outcome["run_id"])


def _check_builds(options: Options) -> None:
    """The form would refuse these too, but with a traceback in Airflow's log."""
    if cluster_from_variables():
        if options.framework_version or any(side.version for side in options.sides):
            raise BadInput("pods use an image, not `packages`: give an image tag, not a version")
    elif options.image_tag or any(side.image_tag for side in options.sides):
        raise BadInput("an image tag needs Kubernetes: local runs use no image")


def airflow_variables(home: Path) -> dict[str, str]:
    """Without the user's own Airflow settings, which could name a production database."""
    variables = {
        name: text
        for name, text in os.environ.items()
        if not name.startswith("AIRFLOW") or name.startswith("AIRFLOW_CONN_")
    }
    return variables | {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}


def _end_with_caller(caller: int) -> None:
    while os.getppid() == caller:
        time.sleep(0.5)
    os._exit(1)


def _run_dag(home: Path) -> None:
    import runpy

    from airflow.utils.db import initdb

    from benchmark_ops.airflow.form import answers_for

    threading.Thread(target=_end_with_caller, args=[os.getppid()], daemon=True).start()
    initdb()
    dag = runpy.run_path(str(home / "dags/suite_dag.py"))["dag"]
    options = Options.model_validate_json((home / "options.json").read_text())
    show_progress(os.fdopen(int(sys.argv[1]), "w"), since=float(sys.argv[2]))
    answers = answers_for(options, json.loads((home / "benchmarks.json").read_text()))
    dag_run = dag.test(logical_date=None, run_conf=answers)
    (home / "outcome.json").write_text(
        json.dumps({"run_id": dag_run.run_id, "state": dag_run.state})
    )


if __name__ == "__main__":
    _run_dag(Path(os.environ["AIRFLOW_HOME"]))
