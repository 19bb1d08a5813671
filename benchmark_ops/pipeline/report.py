"""Stores a run's own page."""

from benchmark_ops.report.page.document import build_report
from benchmark_ops.storage.runs import Run


def report(run: Run) -> str:
    """Returns its address. A later revision of the run gets a page of its own."""
    revision = run.summary().revision
    key = f"{run.folder}/report-{revision}.html"
    if not run.store.exists(key):
        run.store.create(key, build_report(run.store, run.suite_name, run.id).encode())
    return f"{run.store.address}/{key}"
