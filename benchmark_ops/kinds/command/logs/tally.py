"""Reduces one metric's hits to its value, in bounded memory."""

import math
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.kinds.command.logs.conversion import Conversion
from benchmark_ops.kinds.command.logs.hits import NoValue
from benchmark_ops.kinds.command.logs.numbers import (
    Quantity,
    Refusal,
    number_in,
    quantity_amid,
    quantity_in,
    why_no_number,
)
from benchmark_ops.kinds.command.logs.percentiles import NumbersOnDisk
from benchmark_ops.records import LARGEST_NUMBER
from benchmark_ops.schema.log_metrics import LogMetric


class Batch:
    """One chunk's hits. Their numbers are worked out once, and only if a metric wants them all."""

    def __init__(self, hits: list[str]) -> None:
        self.hits = hits

    @cached_property
    def plain_numbers(self) -> NDArray[np.float64] | None:
        """Return the numbers if each hit is a plain one, as is usual."""
        try:
            return np.fromiter(map(float, self.hits), np.float64, len(self.hits))
        except ValueError:
            return None


def _reader_for(rule: LogMetric) -> Callable[[str], Quantity]:
    if rule.amid_text:
        return quantity_amid
    if rule.column:
        return quantity_in
    return lambda hit: Quantity(number_in(hit))


class Tally:
    """What one metric keeps of its hits."""

    def __init__(self, rule: LogMetric, files: ExitStack) -> None:
        self._rule = rule
        self._read = _reader_for(rule)
        self._conversion = Conversion(rule)
        self._reduced: list[float] = []  # each chunk's numbers
        self._all = None
        if rule.percentile is not None:
            self._all = NumbersOnDisk(files.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        self._problem: str | None = None
        self._skipped = self.count = 0
        self.lowest = math.inf
        self.is_settled = False

    def add(self, batch: Batch) -> None:
        reduce = self._rule.reduce
        start = min(self._rule.skip - self._skipped, len(batch.hits))
        self._skipped += start
        if self.is_settled or start == len(batch.hits):
            return
        if reduce in ("first", "last"):  # the other hits do not matter
            batch, start = Batch([batch.hits[start if reduce == "first" else -1]]), 0
            self._conversion, self.lowest = Conversion(self._rule), math.inf
        try:
            numbers = self._numbers(batch, start)
        except NoValue as problem:
            self._problem, self.is_settled = str(problem), reduce != "last"
            return
        self._problem, self.is_settled = None, reduce == "first"
        self.count += len(numbers)
        self.lowest = min(self.lowest, float(numbers.min()))
        if self._all:
            self._all.add(numbers)
        else:
            reducer = {"min": np.minimum, "max": np.maximum}.get(reduce, np.add)
            self._reduced.append(float(reducer.reduce(numbers)))

    def _numbers(self, batch: Batch, start: int) -> NDArray[np.float64]:
        if batch.plain_numbers is None:
            numbers = np.array([self._number(hit) for hit in batch.hits[start:]])
        else:
            numbers = batch.plain_numbers[start:]
            self._conversion.factor_from(None)
        is_sound = np.abs(numbers) < LARGEST_NUMBER
        if not is_sound.all():
            raise NoValue(why_no_number(batch.hits[start + int(is_sound.argmin())]))
        return numbers

    def _number(self, hit: str) -> float:
        if isinstance(hit, Refusal):
            return math.nan
        number, unit = self._read(hit)
        if not math.isfinite(number):
            return math.nan
        return number * self._conversion.factor_from(unit)

    def value(self) -> float:
        if self._problem:
            raise NoValue(self._problem)
        if not self.count:
            raise NoValue(f"`skip` leaves none of its {self._skipped} hits")
        if self._all and self._rule.percentile is not None:
            return self._all.percentile(self._rule.percentile)
        match self._rule.reduce:
            case "mean":
                return math.fsum(self._reduced) / self.count
            case "sum":
                return math.fsum(self._reduced)
            case "min":
                return min(self._reduced)
            case "max":
                return max(self._reduced)
        return self._reduced[-1]

    @property
    def unit_of_hits(self) -> str | None:
        """The unit that the first hit named, if it named one."""
        return next(iter(self._conversion.units), None)

    def check_units_against(self, other: "Tally") -> None:
        """Raise `NoValue` if the two values cannot be subtracted."""
        for unit in other._conversion.factors:
            self._conversion.factor_from(unit)
