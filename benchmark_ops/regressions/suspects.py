"""Tests each of tonight's series against its history."""

import math
from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Change, Record, Summary
from benchmark_ops.regressions.explaining import Explainer
from benchmark_ops.regressions.history import History, Night, is_judged
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.series import Series, plain_id
from benchmark_ops.stats.series_history import FEWEST_BASELINE_RUNS, SeriesHistory, Suspicion
from benchmark_ops.stats.suspects import suspicions

MOST_POINTS = 365  # a year shows any drift worth telling, and bounds the time that a test takes


class Suspect(Record):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    change: Change  # as the history alone has it
    # These three are a `SeriesHistory`'s.
    values: tuple[float, ...]
    known: tuple[tuple[int, float], ...]
    floor: float
    # Whether the case is not measured for this metric. The alias is its name in the store.
    is_secondary: bool = Field(alias="is_beside_the_point")

    @property
    def history(self) -> SeriesHistory:
        return SeriesHistory(np.array(self.values), self.known, self.floor)


class Screening(NamedTuple):
    suspects: list[Suspect]  # the worst first
    tested: int  # series
    too_new: int


class _TestedSeries(NamedTuple):
    series: Series
    history: SeriesHistory
    night_indices: NDArray[np.intp]  # the night of each of the history's values


def find_suspects(
    history: History, tonight: Summary, nights: list[Night], all_series: list[Series]
) -> Screening:
    """Return the suspects among tonight's series. `nights` are the earlier ones."""
    judged = [series for series in all_series if is_tested(series)]
    tested = _with_histories(history, nights, judged)
    found = suspicions([candidate.history for candidate in tested])

    explainer = Explainer(history, tonight)
    all_nights = [*nights, Night(tonight.run_id, tonight.started)]
    suspects = []
    for candidate, suspicion in zip(tested, found, strict=True):
        if suspicion:
            suspects.append(_suspect(candidate, suspicion, all_nights, explainer))
    suspects.sort(key=_rank)
    return Screening(suspects, tested=len(tested), too_new=len(judged) - len(tested))


def is_tested(series: Series) -> bool:
    metric = series.metric
    return is_judged(series.result) and metric.is_judged and metric.value is not None


def size_of(change: Change) -> float:
    """Return a size by which halving and doubling are equally large."""
    if change.before is None or change.after is None:
        return 0
    if change.before <= 0 or change.after <= 0:
        return 1  # it has no ratio, and counts as large
    return abs(math.log(change.after / change.before))


def _with_histories(
    history: History, nights: list[Night], judged: list[Series]
) -> list[_TestedSeries]:
    """Return those of the series that have enough earlier runs, each with its history."""
    sort_keys = [history.sort_key(night) for night in nights]
    told_by_series = defaultdict(list)
    for change in history.changes:
        if change.series:
            told_by_series[plain_id(change.series)].append(change)

    tested = []
    for series in judged:
        earlier = series.values()
        indices = np.flatnonzero(~np.isnan(earlier))[-MOST_POINTS:]
        if len(indices) < FEWEST_BASELINE_RUNS:
            continue
        told = told_by_series.get(plain_id(series.id))
        known: tuple[tuple[int, float], ...] = ()
        if told:
            known = _known_steps(history, series, told, [sort_keys[index] for index in indices])
        value = series.metric.value
        assert value is not None
        values = np.append(earlier[indices], value)
        series_history = SeriesHistory(values, known, series.metric.smallest_change(value))
        tested.append(_TestedSeries(series, series_history, np.append(indices, len(nights))))
    return tested


def _known_steps(
    history: History, series: Series, told: list[Change], sort_keys: list[str]
) -> tuple[tuple[int, float], ...]:
    """Return each told step's first index among the nights of `sort_keys`, and its level."""
    levels = {}
    for change in told:
        conversion = factor(change.unit, series.metric.unit)
        if change.level is None or conversion is None or series.is_mistaken(change):
            continue
        first_bad = Night(change.first_bad_run, change.first_bad_started)
        index = bisect_left(sort_keys, history.sort_key(first_bad))
        if index > 0:
            levels[index] = change.level * conversion
    return tuple(sorted(levels.items()))


def _suspect(
    tested: _TestedSeries, suspicion: Suspicion, nights: list[Night], explainer: Explainer
) -> Suspect:
    series = tested.series
    last_good = nights[tested.night_indices[suspicion.start - 1]]
    first_bad = nights[tested.night_indices[suspicion.start]]
    change = explainer.change(
        "shift",
        series.result,
        last_good.run_id,
        first_bad,
        series=series.id,
        metric=series.name,
        unit=series.metric.unit,
        better=series.metric.better,
        shape=suspicion.kind,
        before=suspicion.before,
        after=suspicion.after,
    )
    return Suspect(
        change=change,
        values=tuple(tested.history.values),
        known=tested.history.known,
        floor=tested.history.floor,
        is_secondary=series.metric.role == "secondary",
    )


def _rank(suspect: Suspect) -> tuple[bool, bool, float]:
    """Return a key that sorts what got worse first, then primary metrics, then large shifts."""
    return not is_worse(suspect.change), suspect.is_secondary, -size_of(suspect.change)
