"""Cases that worked the last time, and tonight failed or were not measured."""

from benchmark_ops.changes.explaining import Explainer
from benchmark_ops.changes.past import Night, Past
from benchmark_ops.records import Change, ProfiledResult, Summary

_MOST_RUNS_BACK = 30


def lost_cases(past: Past, tonight: Summary) -> list[Change]:
    now = {result.id: result for result in tonight.results}
    if tonight.is_partial and not tonight.failures:
        return []  # which spares another tool's long batch from reading many summaries
    latest: dict[str, tuple[str, ProfiledResult]] = {}
    for _, summary in zip(range(_MOST_RUNS_BACK), past.summaries(), strict=False):
        latest = {result.id: (summary.run_id, result) for result in summary.results} | latest
        if not summary.is_partial:
            break
    explainer, night = Explainer(past, tonight), Night(tonight.run_id, tonight.started)
    changes = []
    for run_id, before in latest.values():
        result = now.get(before.id)
        was_well = before.status == "ok" or (before.quarantine and result and result.failed)
        if not was_well or (result or before).quarantine:
            continue
        if result and result.failed:
            cause = f"{result.status}: {result.cause}"
            changes.append(
                explainer.change("new_failure", result, run_id, night, explanation=cause)
            )
        elif result and result.status == "ok":
            if lost := [name for name in before.deciding if name not in result.metrics]:
                cause = f"it no longer reports {', '.join(lost)}"
                changes.append(
                    explainer.change("missing", result, run_id, night, explanation=cause)
                )
        elif not tonight.is_partial and (not result or result.status == "skipped"):
            cause = f"skipped: {result.cause}" if result else "it is no longer in the plan"
            changes.append(
                explainer.change("missing", result or before, run_id, night, explanation=cause)
            )
    return changes
