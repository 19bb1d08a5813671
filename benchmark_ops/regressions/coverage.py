"""Cases that have begun to fail, and cases and metrics that are no longer measured."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from benchmark_ops.metrics.standard import USAGE
from benchmark_ops.records import Change, ProfiledResult, Summary, Verdict
from benchmark_ops.regressions.causes.explaining import Explainer
from benchmark_ops.regressions.history import History, Night, is_judged
from benchmark_ops.suite.cases import own_id

# How far back to look for a run of the whole suite, since each summary is costly to read.
_MOST_RUNS_BACK = 30


class _Loss(NamedTuple):
    verdict: Verdict
    result: ProfiledResult  # tonight's, or the last that there was
    last_good_run: str | None  # none for a case that has no earlier result
    cause: str


def lost_cases(history: History, tonight: Summary) -> list[Change]:
    """Return a change for each new failure, and each case or metric that is newly missing."""
    losses = [
        *_new_failures(history, tonight),
        *_missing_metrics(history, tonight),
        *_missing_cases(history, tonight),
    ]
    explainer = Explainer(history, tonight)
    night = Night(tonight.run_id, tonight.started)
    changes = []
    for loss in losses:
        # A case with no earlier result is compared with itself, so that nothing differs.
        compared_run = loss.last_good_run or tonight.run_id
        change = explainer.change(
            loss.verdict, loss.result, compared_run, night, explanation=loss.cause
        )
        if loss.last_good_run is None:
            change = change.model_copy(update={"last_good_run": history.last_run_id()})
        changes.append(change)
    return changes


def _new_failures(history: History, tonight: Summary) -> Iterator[_Loss]:
    """Yield the failing cases that were not failing when they were last measured."""
    failures = [result for result in tonight.failures if not result.quarantine]
    if not failures or history.last_run_id() is None:
        return
    lost_ids = {result.id for result in failures if result.status == "lost"}
    other_ids = {result.id for result in failures} - lost_ids
    last_results = history.last_results(lost_ids, ignoring=["skipped"])
    last_results |= history.last_results(other_ids, ignoring=["skipped", "lost"])
    for result in failures:
        run_id, before = last_results.get(result.id, (None, None))
        was_told = before is not None and before.failed and not before.quarantine
        if not was_told:
            yield _Loss("new_failure", result, run_id, f"{result.status}: {result.cause}")


def _missing_metrics(history: History, tonight: Summary) -> Iterator[_Loss]:
    judged = {result.id: result for result in tonight.results if is_judged(result)}
    for case_id, (run_id, before) in history.last_judged_results(set(judged)).items():
        result = judged[case_id]
        names = [name for name in _expected_metrics(before) if _is_missing(result, name)]
        if names:
            yield _Loss("missing", result, run_id, f"it no longer reports {', '.join(names)}")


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


def _missing_cases(history: History, tonight: Summary) -> Iterator[_Loss]:
    if tonight.is_partial:
        return
    results = {result.id: result for result in tonight.results}
    own_ids = cache(lambda: set(map(own_id, tonight.results)))
    for run_id, before in since_last_whole_run(history):
        if before.status != "ok":
            continue
        result = results.get(before.id)
        if result is None:
            # It may have run under an id of its own until it was given `formerly`.
            if not before.quarantine and own_id(before) not in own_ids():
                yield _Loss("missing", before, run_id, "it is no longer in the plan")
        elif result.status == "skipped" and not result.quarantine:
            yield _Loss("missing", result, run_id, f"skipped: {result.cause}")


def since_last_whole_run(history: History) -> list[tuple[str, ProfiledResult]]:
    """Return each case's latest result, with its run."""
    latest: dict[str, tuple[str, ProfiledResult]] = {}
    for summary in islice(history.summaries(), _MOST_RUNS_BACK):
        for result in summary.results:
            # A partial run reports no skipped case, and so must not hide one.
            if not (summary.is_partial and result.status == "skipped"):
                latest.setdefault(result.id, (summary.run_id, result))
        if not summary.is_partial:
            break
    return list(latest.values())
