"""Says whether the run went well. It believes the store, not what the tasks reported."""

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.uploads import upload
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.warehouse import Warehouse


def verdict(run: Run, warehouse: Warehouse) -> None:
    summary = run.summary()
    causes = upload(run, summary)
    if publication_id(summary) not in warehouse.publications():
        causes.append(f"run {run.id} is not published in {warehouse.address}")
    if summary.failures:
        causes.append(f"{len(summary.failures)} of {len(summary.results)} cases failed")
    if causes:
        raise StepFailed("; ".join(causes))
