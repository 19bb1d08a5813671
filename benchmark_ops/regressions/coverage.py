"""Cases that have begun to fail, and cases and metrics that are no longer measured."""

from collections.abc import Iterator
from itertools import islice

from benchmark_ops.metrics.standard import USAGE
from benchmark_ops.records import Change, ProfiledResult, Summary, Verdict
from benchmark_ops.regressions.explaining import Explainer
from benchmark_ops.regressions.history import History, Night, is_judged

_MOST_RUNS_BACK = 30

# A verdict, the case, the last run before, and why.
_Loss = tuple[Verdict, ProfiledResult, str, str]


def lost_cases(past: History, tonight: Summary) -> list[Change]:
    explainer, night = Explainer(past, tonight), Night(tonight.run_id, tonight.started)
    losses = [
        *_new_failures(past, tonight),
        *_missing_metrics(past, tonight),
        *_missing_cases(past, tonight),
    ]
    changes = []
    for verdict, result, run_id, cause in losses:
        change = explainer.change(verdict, result, run_id, night, explanation=cause)
        if run_id == tonight.run_id:  # a case with no earlier result has nothing to differ from
            change = change.model_copy(update={"last_good_run": past.last_run_id()})
        changes.append(change)
    return changes


def _new_failures(past: History, tonight: Summary) -> Iterator[_Loss]:
    """Nights on which a case was not measured say nothing of it, and are passed over."""
    failures = [result for result in tonight.failures if not result.quarantine]
    if not failures or past.last_run_id() is None:
        return
    lost = {result.id for result in failures if result.status == "lost"}
    others = {result.id for result in failures} - lost
    earlier = past.last_results(lost, ignoring=["skipped"])
    earlier |= past.last_results(others, ignoring=["skipped", "lost"])
    for result in failures:
        run_id, before = earlier.get(result.id, (tonight.run_id, None))
        if before is None or not before.failed or before.quarantine:
            yield "new_failure", result, run_id, f"{result.status}: {result.cause}"


def _missing_metrics(past: History, tonight: Summary) -> Iterator[_Loss]:
    well = {result.id: result for result in tonight.results if is_judged(result)}
    for case_id, (run_id, before) in past.last_judged_results(set(well)).items():
        result = well[case_id]
        names = [name for name in _expected_metrics(before) if _is_missing(result, name)]
        if names:
            yield "missing", result, run_id, f"it no longer reports {', '.join(names)}"


def _expected_metrics(before: ProfiledResult) -> Iterator[str]:
    for name, metric in before.metrics.items():
        # Older results have no roles, so what the tool itself measured reads as watched too.
        # An imported result, which has no artifacts, holds whatever the other tool added.
        is_watched = metric.role == "watched" and name not in USAGE and bool(before.artifacts)
        if metric.value is not None and (name in before.deciding or is_watched):
            yield name


def _is_missing(result: ProfiledResult, name: str) -> bool:
    metric = result.metrics.get(name)
    if metric is None:
        return True
    return metric.value is None and metric.role in ("primary", "watched")


def _missing_cases(past: History, tonight: Summary) -> Iterator[_Loss]:
    if tonight.is_partial:
        return
    now = {result.id: result for result in tonight.results}
    for run_id, before in _since_last_whole_run(past):
        result = now.get(before.id)
        if before.status != "ok" or (result or before).quarantine:
            continue
        if result is None:
            yield "missing", before, run_id, "it is no longer in the plan"
        elif result.status == "skipped":
            yield "missing", result, run_id, f"skipped: {result.cause}"


def _since_last_whole_run(past: History) -> list[tuple[str, ProfiledResult]]:
    """Return each case's latest result, with its run."""
    latest: dict[str, tuple[str, ProfiledResult]] = {}
    for summary in islice(past.summaries(), _MOST_RUNS_BACK):
        for result in summary.results:
            # A partial run reports no skipped case, and so must not hide one.
            if not (summary.is_partial and result.status == "skipped"):
                latest.setdefault(result.id, (summary.run_id, result))
        if not summary.is_partial:
            break
    return list(latest.values())
