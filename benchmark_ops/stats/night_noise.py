"""How a series scatters from night to night, and what a value says about its level."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmark_ops.stats.robust import DUST, SMALLEST_CHANGE, Values, median

REMEMBERED_NIGHTS = 120
# No one value settles anything: the most it can count, as a log likelihood ratio.
MOST_WEIGHT = 7.0
# The median jump between normal values of deviation 1.
NORMAL_JUMP = 0.954


class Noise(NamedTuple):
    relative: bool  # whether distances are log ratios, as they are for a positive series
    size: float  # comparable to a standard deviation
    residuals: Values  # each night's distance from its own level, in units of `size`

    def distances(self, values: Values, level: float) -> Values:
        """How far values are above a level, in units of the noise."""
        if self.relative:
            return (np.log(np.maximum(values, 1e-300)) - _log(level)) / self.size
        return (values - level) / self.size

    def distance(self, value: float, level: float) -> float:
        return (_log(value) - _log(level) if self.relative else value - level) / self.size

    def moved(self, level: float, distance: float) -> float:
        offset = distance * self.size
        return level * math.exp(min(offset, 700)) if self.relative else level + offset

    def weights(self, values: Values, before: float, after: float) -> Values:
        """Each value's log likelihood ratio for the level `after` against the level `before`."""
        old = self._likeness(self.distances(values, before))
        new = self._likeness(self.distances(values, after))
        # One earlier visit is a blip, which must not hide a step to the same place.
        against = old.sum(axis=1) - old[:, :-1].max(axis=1)
        ratios: Values = np.log(new.sum(axis=1) / np.maximum(against, old[:, -1]))
        return ratios.clip(-MOST_WEIGHT, MOST_WEIGHT)

    def share_near(self, distance: float) -> float:
        """The share of nights that were about this far out, not counting one blip."""
        shares = self.residuals / distance
        visits = int(np.sum((shares > 2 / 3) & (shares < 3 / 2)))
        return max(visits - 1, 0) / len(self.residuals)

    def _likeness(self, distances: Values) -> Values:
        """Each night's share of the density at each distance, and last that of the unforeseen."""
        column = distances.clip(-1e6, 1e6)[:, None]
        # Far values repeat less exactly than near ones.
        widths = np.maximum(1.2 * len(self.residuals) ** -0.2, 0.15 * np.abs(self.residuals))
        seen = 0.4 * np.exp(-0.5 * ((column - self.residuals) / widths) ** 2) / widths
        unforeseen = 1 / (4 * np.pi * (1 + (column / 4) ** 2))
        return np.hstack((seen, unforeseen))


def night_noise(values: Values, starts: Sequence[int]) -> Noise:
    """The noise of two or more values, pooled over the levels that begin at `starts`."""
    relative = bool(values.min() > 0)
    scaled = np.log(values) if relative else values
    edges = [0, *(start for start in starts if 0 < start < len(values)), len(values)]
    levels = [scaled[low:high] for low, high in pairwise(edges) if high - low > 1] or [scaled]
    residuals = np.concatenate([level - median(level) for level in levels])[-REMEMBERED_NIGHTS:]
    # Jumps between neighbours, unlike distances from the level, do not grow with drift.
    usual = median(np.abs(residuals[1:] - residuals[:-1])) / NORMAL_JUMP
    magnitude = 1 if relative else median(np.abs(values[-REMEMBERED_NIGHTS:]))
    size = max(usual, SMALLEST_CHANGE / 20 * magnitude, DUST)
    return Noise(relative, size, residuals / size)


def _log(value: float) -> float:
    return math.log(max(value, 1e-300))
