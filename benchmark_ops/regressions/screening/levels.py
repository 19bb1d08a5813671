"""Where a series' levels begin, by the changes that were told and accepted."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Change
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.series import Series, plain_id
from benchmark_ops.regressions.suspects import scatter_of


class Levels(NamedTuple):
    """Indices are among the series' own earlier nights."""

    starts: list[int]  # of each level, from 0
    end: int  # the first night of the last level on which the machine was told to be slow
    told_in: str | None  # the run that told the last change of the software
    told_level: float | None  # the last level, as its change had it
    told_scatter: float  # of that change's trials as a share, if it came in only some of them
    machine_changes: list[tuple[int, Change]]  # since the last level began


class ToldChanges:
    def __init__(self, history: History) -> None:
        self._history = history
        self._accepted_ids = history.decisions.changes_with("accept")
        self._by_series: dict[str, list[Change]] = defaultdict(list)
        self._by_case: dict[str, list[Change]] = defaultdict(list)
        for change in history.changes:
            if change.series and not history.decisions.is_void(change):
                self._by_series[plain_id(change.series)].append(change)
                self._by_case[change.case_id].append(change)

    def levels_of(self, series: Series, sort_keys: list[str]) -> Levels:
        """Return the levels among the nights that have these keys."""
        told = self._by_series.get(plain_id(series.id), [])
        if not series.metric.is_judged:  # it restates the case's other metrics, and steps with them
            told = self._by_case.get(series.result.id, [])
        starts, told_in, told_level, told_scatter = {0}, None, None, 0.0
        machine_changes: list[tuple[int, Change]] = []
        for change in told:
            if series.metric.is_judged and series.is_mistaken(change):
                continue
            first_bad = Night(change.first_bad_run, change.first_bad_started)
            index = bisect_left(sort_keys, self._history.sort_key(first_bad))
            is_return_of_machine = change.evidence is None
            if index == len(sort_keys) or is_return_of_machine:
                continue
            if change.verdict != "machine":
                told_in = change.found_in
            if change.verdict != "machine" or change.id in self._accepted_ids:
                starts.add(index)
                told_level = _level_of(change, series.metric.unit)
                told_scatter = scatter_of(change)
                machine_changes.clear()
            else:
                machine_changes.append((index, change))
        slow = [index for index, change in machine_changes if is_worse(change)]
        end = min((index for index in slow if index > max(starts)), default=len(sort_keys))
        return Levels(sorted(starts), end, told_in, told_level, told_scatter, machine_changes)


def _level_of(change: Change, unit: str | None) -> float | None:
    conversion = factor(change.unit, unit)
    if change.after is None or conversion is None:
        return None
    return change.after * conversion
