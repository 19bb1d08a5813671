"""One series' earlier nights, and what they alone say about tonight's value."""

from decimal import Decimal
from functools import cached_property

import numpy as np

from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.metrics.units import parse
from benchmark_ops.regressions.history import Night
from benchmark_ops.regressions.screening.levels import Levels
from benchmark_ops.regressions.series import Series
from benchmark_ops.stats.baseline import (
    CLEAR_SIZE,
    RECENT_NIGHTS,
    Baseline,
    baseline_of,
    scale_of,
    scatter_of,
)
from benchmark_ops.stats.intervals import Interval
from benchmark_ops.stats.robust import DUST, Values

# A timing is exact only if it has been so on this many nights, and with this many digits.
# Otherwise it may only have been rounded.
_EXACT_NIGHTS = 3
_EXACT_DIGITS = 3
# Until then a timing that gets better may only show that the first nights were slow.
_NIGHTS_FOR_A_GAIN = 3


class Trend:
    """Distances are on `scale`. There is at least one earlier night."""

    def __init__(self, series: Series, nights: list[Night], values: Values, levels: Levels) -> None:
        self.series, self.nights, self.values, self.levels = series, nights, values, levels
        self.metric = series.metric
        assert self.metric.value is not None
        self.value = self.metric.value
        self._is_never_negative = min(values.min(), self.value) >= 0
        self.scale = scale_of(np.append(values, self.value))
        self.scatter = scatter_of(values, levels.starts, self.scale)

    @property
    def interval(self) -> Interval | None:
        """Tonight's, once the noise between nights is known."""
        if not self.scatter:
            return None
        interval = self.scatter.around(self.value, self.metric.standard_error or 0, self.scale)
        if self._is_never_negative:
            return interval._replace(low=max(interval.low, 0))
        return interval

    @cached_property
    def baseline(self) -> Baseline:
        levels = self.levels
        return baseline_of(self.values, levels.starts, levels.end, levels.told_level, self.scale)

    @cached_property
    def shift(self) -> float:
        return self.scale.distance(self.value, self.baseline.level)

    @cached_property
    def smallest(self) -> float:
        """The distance that is worth telling."""
        level = self.baseline.level
        distance = self.scale.distance(level + self.metric.smallest_change(level), level)
        return max(distance - DUST, DUST)  # a change of exactly that size counts

    @cached_property
    def threshold(self) -> float:
        """The least distance of one night that is worth telling, and that is not noise."""
        noise = self.baseline.noise
        if self.levels.told_scatter and not self._has_settled():
            noise = max(noise, self.levels.told_scatter)
        threshold = max(self.smallest, CLEAR_SIZE * noise)
        if self.may_follow_machine:
            return max(threshold, self.baseline.young_step)
        return threshold

    def _has_settled(self) -> bool:
        """Return whether the latest nights of this level have been alike."""
        nights = np.append(self.values[self.levels.starts[-1] :], self.value)[-RECENT_NIGHTS:]
        deviation = self.scale.place(nights).std()
        return len(nights) == RECENT_NIGHTS and CLEAR_SIZE * deviation < self.levels.told_scatter

    @cached_property
    def resolution(self) -> float:
        """The least distance that the history alone would surely show tonight."""
        baseline = self.baseline
        if baseline.is_constant and (not self.shift or self.may_be_exact):
            return self.smallest
        return max(self.threshold, baseline.young_step, CLEAR_SIZE * baseline.recent_noise)

    @property
    def is_quiet(self) -> bool:
        return self.resolution <= self.smallest

    @property
    def has_departed(self) -> bool:
        if self.may_be_exact:
            return abs(self.shift) >= self.smallest
        if self.may_follow_machine:
            if self.metric.role == "secondary" and self.baseline.young_step:
                return False
            if self.is_better and self.baseline.nights < _NIGHTS_FOR_A_GAIN:
                return False
        return abs(self.shift) >= self.threshold

    @property
    def is_better(self) -> bool:
        return self.metric.better == ("higher" if self.shift > 0 else "lower")

    @cached_property
    def may_follow_machine(self) -> bool:
        """False for a size, an accuracy or a count of errors."""
        unit = parse(self.metric.unit).base
        quantity = meaning_of(self.series.name, self.metric.unit).quantity
        is_count = quantity == "cost" and not unit and "time" not in self.series.name
        return self.metric.is_positive or not (unit == "B" or quantity == "quality" or is_count)

    @cached_property
    def may_be_exact(self) -> bool:
        if not self.baseline.is_constant or self.metric.standard_error or self.levels.told_scatter:
            return False
        if not self.metric.is_positive:
            return True
        digits = Decimal(f"{self.baseline.level:.12g}").as_tuple().digits
        return self.baseline.nights >= _EXACT_NIGHTS and len(digits) >= _EXACT_DIGITS
