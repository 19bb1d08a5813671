"""Tests each of tonight's series against its history."""

import math
from bisect import bisect_left
from collections import defaultdict

import numpy as np

from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Change, Record, Summary
from benchmark_ops.regressions.explaining import Explainer
from benchmark_ops.regressions.history import History, Night, is_judged
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.series import Series, plain_id
from benchmark_ops.stats.series_history import FEWEST_BASELINE_RUNS, SeriesHistory
from benchmark_ops.stats.suspects import suspicions

MOST_POINTS = 365


class Suspect(Record):
    change: Change  # as the history alone has it
    values: tuple[float, ...]
    known: tuple[tuple[int, float], ...]
    floor: float
    is_beside_the_point: bool

    @property
    def history(self) -> SeriesHistory:
        return SeriesHistory(np.array(self.values), self.known, self.floor)


def find_suspects(
    past: History, tonight: Summary, nights: list[Night], all_series: list[Series]
) -> tuple[list[Suspect], int, int]:
    """The worst first; and how many series were tested, and how many are too new for that."""
    judged = [series for series in all_series if is_tested(series)]
    order = [past.sort_key(night) for night in nights]
    told = defaultdict(list)
    for change in past.changes:
        told[plain_id(change.series or "")].append(change)
    tested, histories = [], []
    for series in judged:
        earlier = series.values()
        used = np.flatnonzero(~np.isnan(earlier))[-MOST_POINTS:]
        if len(used) < FEWEST_BASELINE_RUNS:
            continue
        known: tuple[tuple[int, float], ...] = ()
        if changes := told.get(plain_id(series.id)):
            known = _known_steps(past, series, changes, [order[night] for night in used])
        value = series.metric.value or 0
        values = np.append(earlier[used], value)
        histories.append(SeriesHistory(values, known, series.metric.smallest_change(value)))
        tested.append((series, np.append(used, len(nights))))

    nights = [*nights, Night(tonight.run_id, tonight.started)]
    explainer, suspects = Explainer(past, tonight), []
    for (series, used), history, suspicion in zip(
        tested, histories, suspicions(histories), strict=True
    ):
        if not suspicion:
            continue
        change = explainer.change(
            "shift",
            series.result,
            nights[used[suspicion.start - 1]].run_id,
            nights[used[suspicion.start]],
            series=series.id,
            metric=series.name,
            unit=series.metric.unit,
            better=series.metric.better,
            shape=suspicion.kind,
            before=suspicion.before,
            after=suspicion.after,
        )
        suspects.append(
            Suspect(
                change=change,
                values=tuple(history.values),
                known=history.known,
                floor=history.floor,
                is_beside_the_point=series.metric.role == "secondary",
            )
        )
    suspects.sort(
        key=lambda it: (not is_worse(it.change), it.is_beside_the_point, -size_of(it.change))
    )
    return suspects, len(histories), len(judged) - len(histories)


def is_tested(series: Series) -> bool:
    metric = series.metric
    return is_judged(series.result) and metric.is_judged and metric.value is not None


def size_of(change: Change) -> float:
    """Such that halving and doubling are equally large."""
    if change.before is None or change.after is None:
        return 0
    is_positive = change.before > 0 and change.after > 0
    return abs(math.log(change.after / change.before)) if is_positive else 1


def _known_steps(
    past: History, series: Series, told: list[Change], order: list[str]
) -> tuple[tuple[int, float], ...]:
    """Return each told step's first index among the nights of `order`, and its level."""
    levels = {}
    for change in told:
        conversion = factor(change.unit, series.metric.unit)
        if change.level is None or conversion is None or series.is_mistaken(change):
            continue
        first_bad = Night(change.first_bad_run, change.first_bad_started)
        index = bisect_left(order, past.sort_key(first_bad))
        if index > 0:
            levels[index] = change.level * conversion
    return tuple(sorted(levels.items()))
