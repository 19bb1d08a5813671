"""The ratio of two builds from pairs of trials, and what it says. See docs/method.md."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmark_ops.stats.robust import Values

# In each tail. Not 2.5%, because stopping when an interval looks tight makes it too tight.
TAIL = 0.02
_CONTRADICTION_TAIL = 0.002

Pairs = Sequence[tuple[float, float]]  # the baseline's value first
Reading = Literal["more", "less", "same"]


class Effect(NamedTuple):
    """The candidate's gain over the baseline: in logarithms, or else as a share of `size`."""

    value: float
    low: float
    high: float
    baseline: float
    candidate: float
    size: float  # of the baseline, or of the candidate if the baseline is 0
    is_logarithm: bool
    error: float  # the standard error of `value`
    evenness: float = 1  # the share of the pairs that count, if a few slow ones outweigh the rest

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2

    def ratios(self) -> tuple[float, float, float] | None:
        """Return the ratio and the ends of its interval, or None if the baseline is 0."""
        if not self.baseline:
            return None
        gains = self.value, self.low, self.high
        if self.is_logarithm:
            value, *ends = (math.exp(min(gain, 700)) for gain in gains)
        else:
            value, *ends = (1 + math.copysign(1, self.baseline) * gain for gain in gains)
        return value, min(ends), max(ends)


def effect_of(pairs: Pairs, is_reciprocal: bool = False, tail: float = TAIL) -> Effect:
    """Return the ratio of the sides' means. With one pair, its interval is that one value."""
    values = np.asarray(pairs, float)
    is_logarithm = bool((values > 0).all())
    is_reciprocal &= is_logarithm
    if is_reciprocal:
        values = 1 / values
    # From the first pair, so that equal values give exactly that value.
    means = values[0] + (values - values[0]).mean(axis=0)
    baseline, candidate = map(float, 1 / means if is_reciprocal else means)
    size = abs(baseline) or abs(candidate) or 1.0
    gain = (candidate - baseline) / size
    if is_logarithm:
        gain = math.log(candidate / baseline)
    error, evenness, half_width = 0.0, 1.0, 0.0
    if len(pairs) > 1:
        if is_logarithm:
            error, evenness = _error_of_ratio(values), _evenness(values)
        else:
            error = float(np.diff(values / size).std(ddof=1)) / math.sqrt(len(pairs))
        half_width = errors_within(tail, len(pairs) * evenness) * error
    low, high = gain - half_width, gain + half_width
    return Effect(gain, low, high, baseline, candidate, size, is_logarithm, error, evenness)


def _error_of_ratio(values: Values) -> float:
    """By the jackknife, since a pair that outweighs the rest agrees with the ratio of the means."""
    without_each = np.maximum(values.sum(axis=0) - values, values.min(axis=0))
    gains = np.diff(np.log(without_each))
    return float((gains - gains[0]).std()) * math.sqrt(len(values) - 1)


def _evenness(values: Values) -> float:
    """Kish's effective sample size, as a share. A pair weighs as much as both its sides do."""
    weights = values.min(axis=1)
    weights = weights / weights.max()
    return float(weights.mean() ** 2 / (weights**2).mean())


def errors_within(tail: float, pairs: float) -> float:
    """Return how many standard errors make half of Student's interval."""
    return float(stdtrit(max(pairs - 1, 1), 1 - tail))


def is_sharper(corrected: Pairs, raw: Pairs) -> bool:
    """Return whether corrected values scatter less than the raw ones, and do not contradict them.

    A correction that changes the answer by more than the raw values' noise has removed more than
    noise.
    """
    if len(raw) < 2:
        return False
    sharp, plain = effect_of(corrected), effect_of(raw, tail=_CONTRADICTION_TAIL)
    return sharp.error < plain.error and plain.low <= sharp.value <= plain.high


def reading_of(effect: Effect, margin: float, smallest_change: float = 0) -> Reading | None:
    """Return what the interval shows, or None if it is too wide to show anything.

    A difference must be beyond a third of the margin, since two equal builds differ a little too.
    `smallest_change` is in the metric's unit.
    """
    if abs(effect.candidate - effect.baseline) >= smallest_change:
        if effect.low > margin / 3:
            return "more"
        if effect.high < -margin / 3:
            return "less"
    margin = max(margin, smallest_change / effect.size)
    return "same" if -margin < effect.low and effect.high < margin else None
