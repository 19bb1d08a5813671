"""What an exclusion or an undoing means for the changes that were told around it."""

from collections import defaultdict
from itertools import pairwise

from benchmark_ops.records import Change, Decision
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.regressions.open_regressions import undoes
from benchmark_ops.regressions.series import plain_id
from benchmark_ops.schema.common_keys import SMALLEST_CHANGE

_LAST_KEY = "~"  # which sorts after any night's


def resting_on(history: History, run_id: str) -> list[Change]:
    """Return the changes that nothing would bear out, were this run excluded too.

    One whose level later nights measured again stands without the night that told it.
    """
    counted = [change for change in history.changes if not history.decisions.is_void(change)]
    void = [change for change in counted if change.found_in == run_id and not change.series]
    excluded = history.decisions.excluded_runs | {run_id}
    by_series = _by_series(counted)
    touched = {
        series
        for series, changes in by_series.items()
        if any(excluded & {change.found_in, change.last_good_run} for change in changes)
    }
    nights = _nights_with(history, touched, without=run_id)
    for series in touched:
        changes = by_series[series]
        starts = [history.sort_key(Night(it.first_bad_run, it.first_bad_started)) for it in changes]
        is_from_lost_level = False
        for change, (start, end) in zip(changes, pairwise([*starts, _LAST_KEY]), strict=True):
            has_level = any(start <= night < end for night in nights[series])
            has_past = any(night < start for night in nights[series])
            has_baseline = not is_from_lost_level and (has_past or change.evidence == "interleaved")
            if not has_level or not has_baseline:
                void.append(change)
            is_from_lost_level = not has_level
    return void


def superseded(history: History, decision: Decision) -> list[Change]:
    """Return the decision's changes that later nights have overtaken, and so stay closed."""
    overtaken = []
    for changes in _by_series(history.changes).values():
        for position, change in enumerate(changes):
            if change.id not in decision.changes:
                continue
            later = [it for it in changes[position + 1 :] if not history.decisions.is_void(it)]
            if decision.kind == "accept":
                is_overtaken = any(undoes(it, change, SMALLEST_CHANGE) for it in later)
            else:  # the next was judged against the old baseline, and so includes this one
                is_overtaken = bool(later) and later[0].first_bad_started > decision.at
            if is_overtaken:
                overtaken.append(change)
    return overtaken


def _by_series(changes: list[Change]) -> dict[str, list[Change]]:
    by_series = defaultdict(list)
    for change in changes:
        if change.series:
            by_series[plain_id(change.series)].append(change)
    return by_series


def _nights_with(history: History, wanted: set[str], without: str) -> dict[str, list[str]]:
    """Return the sort keys of the nights on which each series has a value."""
    nights: dict[str, list[str]] = defaultdict(list)
    for night, table in history.metric_tables() if wanted else ():
        if night.run_id != without:
            for series in wanted.intersection(map(plain_id, table["series"].to_pylist())):
                nights[series].append(history.sort_key(night))
    return nights
