"""The ready queries on DuckDB, over 1,000 nights of 10,000 metric rows each."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmark_ops.pipeline.publish import publish
from benchmark_ops.records import Metric
from benchmark_ops.storage import sql
from benchmark_ops.storage.parquet import table_key
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse
from perf import TOOL, Figure, quietly, seconds
from tests.history import night, result


def figures(scratch: Path) -> Iterator[Figure]:
    store, random = open_store(str(scratch)), np.random.default_rng(0)
    metric = Metric(value=1, low=1, high=1, unit="samples/s", better="higher")
    metrics = {f"metric{n}": metric for n in range(5)}
    results = [
        result(f"b{n % 50}", 1, name, {"batch_size": n}, metrics=metrics)
        for n in range(1000)
        for name in ("torch", "tensorflow")
    ]
    last = night(0, *results)
    publish(store, last)
    # Copies with new values, since publishing each night would take minutes.
    for table in ("results", "metrics", "runs"):
        rows = pq.read_table(scratch / table_key(table, last))
        for age in range(1, 1000):
            older = last.model_copy(
                update={"started": last.started - timedelta(age), "run_id": f"n{age}"}
            )
            changed = {
                "started": older.started,
                "run_id": older.run_id,
                "publication": publication_id(older),
            }
            columns = {name: pa.repeat(value, len(rows)) for name, value in changed.items()}
            columns |= {
                name: random.normal(1, 0.01, len(rows)) for name in ("value", "low", "high")
            }
            copy = pa.table(
                [columns.get(name, rows[name]) for name in rows.column_names], schema=rows.schema
            )
            pq.write_table(copy, scratch / table_key(table, older), compression="zstd")

    warehouse = open_warehouse(store)
    everything = sql.build_query("SELECT series, AVG(value) FROM metrics GROUP BY series", {})
    scan = seconds(lambda: warehouse.query(everything), 3)
    for name in sql.ready_queries():
        query = sql.build_query(name, {})
        took = seconds(lambda query=query: warehouse.query(query), 3)
        whole = seconds(lambda name=name: quietly(TOOL, "query", name, "--store", scratch), 3)
        measured = f"{took:.2f} s, and {whole:.2f} s as a command"
        yield Figure(name, measured, f"reading every row takes {scan:.2f} s", "1 s")
    one = sql.build_query("trend", {"benchmark": "b7", "metric": "metric0"}, days=1000)
    took = seconds(lambda: warehouse.query(one), 3)
    yield Figure(
        "trend of one benchmark over all nights", f"{took:.2f} s", f"{took / scan:.1f} × that"
    )
