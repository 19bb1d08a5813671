"""Reads each metric's value from a command's output, in one pass."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO

from benchmark_ops.kinds.command.logs.column_hits import ColumnHits
from benchmark_ops.kinds.command.logs.hits import WHOLE, Hits, NoValue, PatternHits, chunks
from benchmark_ops.kinds.command.logs.json_hits import JsonHits
from benchmark_ops.kinds.command.logs.mlperf_hits import MlperfQualityHits
from benchmark_ops.kinds.command.logs.tally import Batch, Tally
from benchmark_ops.records import Direction
from benchmark_ops.schema.log_metrics import LogMetric

MOST_PARTS = 100  # of one metric; each may hold a file open


@dataclass
class LogReadings:
    """What one trial's output gave."""

    values: dict[str, float] = field(default_factory=dict)  # a rule's NAME, or its NAME.PART
    missing: dict[str, str] = field(default_factory=dict)  # why a rule has no value
    rule_of: dict[str, str] = field(default_factory=dict)  # for each name in `values`
    units: dict[str, str] = field(default_factory=dict)  # that the hits named
    # Only where the log or its policy decides. None is "no direction", whatever the name suggests.
    directions: dict[str, Direction | None] = field(default_factory=dict)
    # The least hit that went into each value, on the value's scale. Not for a rule with `since`.
    lowest_hits: dict[str, float] = field(default_factory=dict)


def read_metrics(output: IO[bytes], rules: Mapping[str, LogMetric], ranks: int = 1) -> LogReadings:
    """Return each rule's value, or else the reason that it has none."""
    readings = LogReadings()
    with ExitStack() as files:
        searches = _Searches(files)
        ends = {name: searches.for_value(rule) for name, rule in rules.items()}
        starts = {
            name: searches.for_pattern(rule.since, rule)
            for name, rule in rules.items()
            if rule.since
        }
        for text, is_last in chunks(output):
            searches.feed(text, is_last)
        for name in rules:
            try:
                _add(readings, name, ends[name], starts.get(name), ranks)
            except NoValue as reason:
                readings.missing[name] = str(reason)
    return readings


class _Parts:
    """One rule's tallies: one for each part that its search finds."""

    def __init__(self, rule: LogMetric, hits: Hits, files: ExitStack) -> None:
        self.rule, self.hits, self._files = rule, hits, files
        self.problem: str | None = None
        self._tallies: dict[str, Tally] = {}

    @property
    def is_settled(self) -> bool:
        whole = self._tallies.get(WHOLE)
        return bool(self.problem or (whole and whole.is_settled))

    def add(self, part: str, batch: Batch) -> None:
        if part not in self._tallies:
            if part != WHOLE and len(self._tallies) >= MOST_PARTS:
                self.problem = f"it is in more places than the limit of {MOST_PARTS}"
                return
            self._tallies[part] = Tally(self.rule, self._files)
        self._tallies[part].add(batch)

    def tallies(self) -> dict[str, Tally]:
        """Return them by part. Raise `NoValue` if the search failed or found nothing."""
        if self.problem or not self._tallies:
            raise NoValue(self.problem or self.hits.when_none)
        return self._tallies


class _Searches:
    """Rules with one source share its search."""

    def __init__(self, files: ExitStack) -> None:
        self._files = files
        self._searches: dict[tuple[object, ...], tuple[Hits, list[_Parts]]] = {}

    def for_value(self, rule: LogMetric) -> _Parts:
        if rule.json_key:
            return self._join(rule, JsonHits, rule.json_key)
        if rule.column:
            return self._join(rule, ColumnHits, rule.column)
        if rule.is_mlperf_quality:
            return self._join(rule, MlperfQualityHits)
        return self.for_pattern(rule.pattern or "", rule)

    def for_pattern(self, pattern: str, rule: LogMetric) -> _Parts:
        return self._join(rule, PatternHits, pattern)

    def _join(self, rule: LogMetric, kind: type[Hits], *source: str) -> _Parts:
        if (kind, source) not in self._searches:
            self._searches[kind, source] = kind(*source), []
        hits, members = self._searches[kind, source]
        members.append(_Parts(rule, hits, self._files))
        return members[-1]

    def feed(self, text: str, is_last: bool) -> None:
        for hits, members in self._searches.values():
            waiting = [parts for parts in members if not parts.is_settled]
            if waiting:
                _feed(hits, waiting, text, is_last)


def _feed(hits: Hits, waiting: list[_Parts], text: str, is_last: bool) -> None:
    try:
        found = hits.find(text, is_last)
    except NoValue as problem:
        for parts in waiting:
            parts.problem = str(problem)
        return
    batches = {part: Batch(texts) for part, texts in found.items() if texts}
    for parts in waiting:
        for part, batch in batches.items():
            parts.add(part, batch)


def _add(readings: LogReadings, name: str, end: _Parts, start: _Parts | None, ranks: int) -> None:
    """Add all of a rule's values, or none and raise `NoValue`."""
    rule, tallies = end.rule, end.tallies()
    names = end.hits.names(name, list(tallies))
    values = {part: tallies[part].value() for part in names}
    if start:
        values = {part: _elapsed(start.tallies()[WHOLE], tallies[part]) for part in names}
    for part, full_name in names.items():
        readings.values[full_name] = _scaled(values[part], rule, ranks)
        readings.rule_of[full_name] = name
        # Such a program may choose another unit on another night.
        if rule.amid_text and rule.scale == 1 and (unit := tallies[part].unit_of_hits):
            readings.units[full_name] = unit
        if not start:
            readings.lowest_hits[full_name] = _scaled(tallies[part].lowest, rule, ranks)
    if not rule.better:
        readings.directions |= end.hits.directions(names)


def _elapsed(start: Tally, end: Tally) -> float:
    elapsed = end.value() - start.value()
    end.check_units_against(start)
    if start.count != end.count:
        raise NoValue(f"{start.count} starts (`since`) do not pair with {end.count} ends")
    if elapsed < 0:
        raise NoValue("the end comes before the start (`since`)")
    return elapsed


def _scaled(value: float, rule: LogMetric, ranks: int) -> float:
    if rule.ranks == "divide":
        value /= ranks
    elif rule.ranks == "multiply":
        value *= ranks
    return value * rule.scale
