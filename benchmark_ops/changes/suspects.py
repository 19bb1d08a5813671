"""Tests each of tonight's series against its history."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmark_ops.changes.explaining import Explainer
from benchmark_ops.changes.past import Night, Past
from benchmark_ops.changes.standing import is_worse
from benchmark_ops.changes.watched import is_beside_the_point, watched
from benchmark_ops.records import Change, Record, Summary
from benchmark_ops.stats.suspects import FEWEST_BASELINE_RUNS, History, suspicions
from benchmark_ops.storage.rows import series_of
from benchmark_ops.suite.schema import Suite

MOST_POINTS = 365


class Suspect(Record):
    change: Change  # as the history alone has it
    values: tuple[float, ...]
    known: tuple[tuple[int, float], ...]
    floor: float
    is_beside_the_point: bool

    @property
    def history(self) -> History:
        return History(np.array(self.values), self.known, self.floor)


def find_suspects(past: Past, tonight: Summary, suite: Suite) -> tuple[list[Suspect], int, int]:
    """The worst first; and how many series were tested, and how many are too new for that."""
    series = {
        series_of(tonight.suite, result, name): (result, name, floor)
        for result in tonight.results
        if result.status == "ok" and not result.quarantine
        for name, floor in watched(result, suite.benchmark[result.benchmark]).items()
    }
    nights, table = past.values(list(series))
    nights.append(Night(tonight.run_id, tonight.started))
    times = np.array([night.started.timestamp() for night in nights])
    told = defaultdict(list)
    for change in past.changes:
        told[change.series].append(change)
    histories, columns = {}, {}
    for (key, (result, name, floor)), row in zip(series.items(), table, strict=True):
        if len(at := np.flatnonzero(~np.isnan(row))[-MOST_POINTS:]) >= FEWEST_BASELINE_RUNS:
            columns[key] = np.append(at, len(row))
            known = (
                tuple(_known_steps(told[key], times[columns[key]].tolist())) if key in told else ()
            )
            values = np.append(row[at], result.metrics[name].value or 0)
            histories[key] = History(values, known, floor)

    explainer, suspects = Explainer(past, tonight), []
    for key, suspicion in zip(histories, suspicions(list(histories.values())), strict=True):
        if suspicion:
            (result, name, floor), history = series[key], histories[key]
            good, bad = (nights[columns[key][suspicion.start - back]] for back in (1, 0))
            change = explainer.change(
                "shift",
                result,
                good.run_id,
                bad,
                series=key,
                metric=name,
                unit=result.metrics[name].unit,
                better=result.metrics[name].better,
                shape=suspicion.kind,
                before=suspicion.before,
                after=suspicion.after,
            )
            suspects.append(
                Suspect(
                    change=change,
                    values=tuple(history.values),
                    known=history.known,
                    floor=floor,
                    is_beside_the_point=is_beside_the_point(result, name),
                )
            )
    suspects.sort(
        key=lambda it: (not is_worse(it.change), it.is_beside_the_point, -size_of(it.change))
    )
    return suspects, len(histories), len(series) - len(histories)


def size_of(change: Change) -> float:
    """Such that halving and doubling are equally large."""
    if change.before is None or change.after is None:
        return 0
    is_positive = change.before > 0 and change.after > 0
    return abs(math.log(change.after / change.before)) if is_positive else 1


def _known_steps(told: list[Change], times: list[float]) -> Iterator[tuple[int, float]]:
    for change in sorted(told, key=lambda change: change.first_bad_started):
        began = change.first_bad_started.timestamp()
        if change.level is not None and began > times[0]:
            yield int(np.searchsorted(times, began)), change.level
