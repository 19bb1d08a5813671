"""Finds the regressions for which no run of the whole suite has yet failed."""

from benchmark_ops.records import Change, Summary
from benchmark_ops.regressions.history import History
from benchmark_ops.storage.order import run_in
from benchmark_ops.storage.runs import Run


def unreported_regressions(run: Run, summary: Summary) -> list[Change]:
    """Return the open ones that a run with `--only` found, or a run that never reached its verdict.

    Each is returned to one run only, and to that run each time that it asks.
    """
    if summary.ad_hoc or run.request.options.only:
        return []
    for change in summary.changes:
        if change.verdict == "regression":
            _report(run, change)
    still_open = {change.id for change in summary.open_changes if change.verdict == "regression"}
    if not still_open or summary.is_partial:
        return []
    history = History(run.store, run.suite_name)
    found = []
    for publication, changes in history.changes_by_publication.items():
        # A run that took no place is an earlier version's, which left no marks.
        if history.order.has_taken_place(run_in(publication)):
            found += [change for change in changes if change.id in still_open]
    return [change for change in found if _report(run, change)]


def _report(run: Run, change: Change) -> bool:
    """Return whether it is this run that fails for the change."""
    key = f"reported/{run.suite_name}/{change.id}"
    return run.store.create(key, run.id.encode()) or run.store.read(key) == run.id.encode()
