"""The ratio of two builds from pairs of trials, and what it says. See docs/method.md."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

_FEWEST_PAIRS_TO_TRIM = 8

Reading = Literal["more", "less", "same"]


class Effect(NamedTuple):
    """The candidate's gain over the baseline: in logarithms, or else as a share of its size."""

    value: float
    low: float
    high: float
    baseline: float
    is_logarithm: bool

    def ratios(self) -> tuple[float, float, float] | None:
        """The ratio, and its interval."""
        if not self.baseline:
            return None
        sign = math.copysign(1, self.baseline)
        value, *ends = (math.exp(x) if self.is_logarithm else 1 + sign * x for x in self[:3])
        return value, min(ends), max(ends)


def effect_of(pairs: Sequence[tuple[float, float]]) -> Effect:
    """The trimmed mean of two or more pairs' gains, with Tukey and McLaughlin's interval."""
    baseline, candidate = np.asarray(pairs, float).T
    is_logarithm = bool((baseline > 0).all() and (candidate > 0).all())
    level = float(np.median(baseline))
    size = abs(level) or float(np.abs(pairs).max()) or 1.0
    gains = np.sort(np.log(candidate / baseline) if is_logarithm else (candidate - baseline) / size)
    count = len(gains)
    cut = count // 5 if count >= _FEWEST_PAIRS_TO_TRIM else 0
    kept = gains[cut : count - cut]
    error = np.clip(gains, kept[0], kept[-1]).std(ddof=1) * math.sqrt(count) / len(kept)
    # 96%, because stopping when an interval looks tight makes it too tight.
    half, value = float(stdtrit(len(kept) - 1, 0.98) * error), float(kept.mean())
    return Effect(value, value - half, value + half, level, is_logarithm)


def reading_of(effect: Effect, margin: float) -> Reading | None:
    """A difference must be beyond a third of the margin: two equal builds differ a little too."""
    if effect.low > margin / 3:
        return "more"
    if effect.high < -margin / 3:
        return "less"
    return "same" if -margin < effect.low and effect.high < margin else None


def from_turns(turns: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Both sides' step times in one pair of trials, from the turns that were disturbed least.

    A burst of load makes a turn long, whichever side it hits, so the shorter half is taken.
    """
    logarithms = np.log(turns)
    calm = logarithms[np.argsort(logarithms.sum(axis=1))[: max(1, (len(turns) + 1) // 2)]]
    gain, level = np.median(calm[:, 1] - calm[:, 0]), calm.mean()
    return math.exp(level - gain / 2), math.exp(level + gain / 2)
