"""A mean with its 95% interval, and when the interval is tight enough. See docs/method.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from benchmark_ops.records import Direction, MetricSpec

# With fewer trials, a run of close values is too often luck.
FEWEST_TRIALS_FOR_TOLERANCE = 5


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def standard_error(values: Sequence[float]) -> float:
    return float(_offsets(values).std(ddof=1)) / math.sqrt(len(values))


def _offsets(values: Sequence[float]) -> NDArray[np.float64]:
    """From the first value, so that equal values have exactly that mean, and no spread."""
    return np.asarray(values, np.float64) - np.float64(values[0])


def mean_interval(values: Sequence[float], better: Direction | None) -> Interval:
    """Student's interval for two or more values, longer on the side where results are worse.

    Interference only ever slows a benchmark. A few trials tend to miss the rare slow ones, so they
    understate both the mean and the spread, and an even interval falls short on that side.
    """
    count = len(values)
    mean = values[0] + float(_offsets(values).mean())
    error = standard_error(values)
    worse_tail = max(0.03 / count, 0.001) if better else 0.02
    better_tail = 0.04 - worse_tail
    to_worse, to_better = (
        error * float(stdtrit(count - 1, 1 - tail)) for tail in (worse_tail, better_tail)
    )
    below, above = (to_worse, to_better) if better == "higher" else (to_better, to_worse)
    low = mean - below
    if min(values) > 0 and below > mean / 2:
        # Positive values have a positive mean. This curve leaves the line smoothly, and never ends.
        low = mean * mean / (4 * below)
    elif min(values) == 0:
        low = max(low, 0.0)
    return Interval(mean, low, mean + above)


def interval_of(values: Sequence[float], spec: MetricSpec) -> Interval:
    """Return a metric's value across two or more trials, with its interval."""
    if not spec.is_reciprocal or min(values) <= 0:
        return mean_interval(values, spec.better)
    time = mean_interval([1 / value for value in values], "lower")
    return Interval(1 / time.value, 1 / time.high, 1 / time.low)


def is_tight(values: Sequence[float], spec: MetricSpec, tolerance: float) -> bool:
    """Whether half the interval's width is within `tolerance`, as a fraction of the mean."""
    if len(values) < FEWEST_TRIALS_FOR_TOLERANCE:
        return False
    mean, low, high = interval_of(values, spec)
    return (high - low) / 2 <= tolerance * abs(mean)
