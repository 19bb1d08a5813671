"""Turns the hits in a command's output into each metric's value, in bounded memory."""

import math
import re
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.measure.logs.hits import (
    SEARCH_SECONDS,
    ColumnHits,
    JsonHits,
    PatternHits,
    chunks,
)
from benchmark_ops.measure.logs.percentiles import NumbersOnDisk
from benchmark_ops.records import LARGEST_NUMBER, Direction
from benchmark_ops.suite.log_metrics import LogMetric

# A hyphen that follows a word is no sign.
_NUMBER = re.compile(
    r"(?:(?<![\w-])[-+])?(?:(?:\d+\.?\d*|(?<![\w.])\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf)\b)", re.I
)

_Source = tuple[type[PatternHits], str]


class _NoValue(Exception):
    """Why a metric has no value."""


@dataclass
class LogReadings:
    """What one trial's output gave."""

    values: dict[str, float] = field(default_factory=dict)  # a rule's NAME, or its NAME.PART
    missing: dict[str, str] = field(default_factory=dict)  # why a rule has no value
    rule_of: dict[str, str] = field(default_factory=dict)  # for each name in `values`
    # Only where the log or its policy decides. None is "no direction", whatever the name suggests.
    directions: dict[str, Direction | None] = field(default_factory=dict)
    # The least hit that went into each value, on the value's scale. Not for a rule with `since`.
    lowest_hits: dict[str, float] = field(default_factory=dict)


def read_metrics(output: IO[bytes], rules: Mapping[str, LogMetric], ranks: int = 1) -> LogReadings:
    """Return each rule's value, or else the reason that it has none."""
    searches: dict[_Source, _Search] = {}  # metrics with one source share its search
    readings = LogReadings()
    with ExitStack() as files:

        def tally(source: _Source, metric: LogMetric) -> _Tally:
            search = searches.setdefault(source, _Search(source[0](source[1])))
            search.tallies.append(_Tally(metric, search.hits.when_none, files))
            return search.tallies[-1]

        ends = {name: tally(_source_of(rule), rule) for name, rule in rules.items()}
        starts = {
            name: tally((PatternHits, rule.since), rule)
            for name, rule in rules.items()
            if rule.since
        }
        for text, is_last in chunks(output):
            for search in searches.values():
                search.feed(text, is_last)
        for name, rule in rules.items():
            try:
                readings.values[name] = _value(rule, ends[name], starts.get(name), ranks)
                readings.rule_of[name] = name
            except _NoValue as reason:
                readings.missing[name] = str(reason)
    return readings


def _source_of(metric: LogMetric) -> _Source:
    if metric.json_key:
        return JsonHits, metric.json_key
    return (ColumnHits, metric.column) if metric.column else (PatternHits, metric.pattern or "")


def _value(metric: LogMetric, end: "_Tally", start: "_Tally | None", ranks: int) -> float:
    value = end.value()
    if start:
        value -= start.value()
        if start.count != end.count:
            raise _NoValue(f"{start.count} starts (`since`) do not pair with {end.count} ends")
        if value < 0:
            raise _NoValue("the end comes before the start (`since`)")
    if metric.ranks:
        value = value / ranks if metric.ranks == "divide" else value * ranks
    return value * metric.scale


class _Search:
    def __init__(self, hits: PatternHits) -> None:
        self.hits = hits
        self.tallies: list[_Tally] = []

    def feed(self, text: str, is_last: bool) -> None:
        if not (waiting := [tally for tally in self.tallies if not tally.is_settled]):
            return
        try:
            batch = _Batch(self.hits.find(text, is_last))
        except (TimeoutError, MemoryError):
            limit = f"the limit of {SEARCH_SECONDS} s a MiB, or of memory"
            for tally in waiting:
                tally.give_up(f"the pattern is too slow, past {limit}: make it more specific")
            return
        for tally in waiting:
            tally.add(batch)


class _Batch:
    """One chunk's hits. Their numbers are worked out once, and only if a metric wants them all."""

    def __init__(self, hits: list[str]) -> None:
        self.hits = hits

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """NaN for a hit that is no number."""
        try:
            return np.fromiter(map(float, self.hits), np.float64, len(self.hits))
        except ValueError:
            return np.array([_number(hit) for hit in self.hits])


class _Tally:
    """What one metric keeps of its hits."""

    def __init__(self, metric: LogMetric, when_none: str, files: ExitStack) -> None:
        self._metric, self._when_none = metric, when_none
        self._parts: list[float] = []  # each chunk's numbers, reduced
        self._all = None
        if metric.percentile is not None:
            self._all = NumbersOnDisk(files.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        self._problem: str | None = None
        self._skipped = self.count = 0
        self.is_settled = False

    def give_up(self, problem: str) -> None:
        self._problem, self.is_settled = problem, True

    def add(self, batch: _Batch) -> None:
        reduce = self._metric.reduce
        start = min(self._metric.skip - self._skipped, len(batch.hits))
        self._skipped += start
        if start == len(batch.hits):
            return
        if reduce in ("first", "last"):  # the other hits do not matter
            batch, start = _Batch([batch.hits[start if reduce == "first" else -1]]), 0
        numbers = batch.numbers[start:]
        if self._metric.amid_text and np.isnan(numbers).any():
            numbers = np.array([_only_number_in(hit) for hit in batch.hits[start:]])
        if not (is_sound := np.abs(numbers) < LARGEST_NUMBER).all():
            wrong = batch.hits[start + int(is_sound.argmin())]
            self._problem = f"it matched {wrong[:80]!r}, which is not a finite number"
            self.is_settled = reduce != "last"
            return
        self._problem, self.is_settled = None, reduce == "first"
        self.count += len(numbers)
        if self._all:
            self._all.add(numbers)
        else:
            part = {"min": numbers.min, "max": numbers.max}.get(reduce, numbers.sum)
            self._parts.append(float(part()))

    def value(self) -> float:
        if self._problem:
            raise _NoValue(self._problem)
        if not self.count:
            skipped = f"`skip` leaves none of its {self._skipped} hits"
            raise _NoValue(skipped if self._skipped else self._when_none)
        if self._all and (percent := self._metric.percentile) is not None:
            return self._all.percentile(percent)
        match self._metric.reduce:
            case "mean":
                return math.fsum(self._parts) / self.count
            case "sum":
                return math.fsum(self._parts)
            case "min":
                return min(self._parts)
            case "max":
                return max(self._parts)
        return self._parts[-1]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _only_number_in(text: str) -> float:
    found = _NUMBER.findall(text.replace("\N{MINUS SIGN}", "-"))
    return float(found[0]) if len(found) == 1 else math.nan
