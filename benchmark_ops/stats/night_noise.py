"""How a series scatters from night to night, and what a value says about its level."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmark_ops.stats.robust import BANDWIDTH_EXPONENT, DUST, SMALLEST_CHANGE, Values, median

# Long enough to have shown a rare mode, and short enough to forget a noisier past.
REMEMBERED_NIGHTS = 120
# No one value settles anything: the most it can count, as a log likelihood ratio.
MOST_WEIGHT = 7.0
# The median jump between normal values of deviation 1.
NORMAL_JUMP = 0.954
# A constant series is given this noise, so that the smallest change is unmistakable in it.
SMALLEST_NOISE = SMALLEST_CHANGE / 20
# A night has visited a level if their distances from the usual one are within this factor.
VISIT_FACTOR = 1.5

# The kernel around each night is normal, and a little wider than Silverman's rule of 1.06.
KERNEL_PEAK = 0.4  # 1 / √(2π)
KERNEL_WIDTH = 1.2
# Far values repeat less exactly than near ones, so a kernel is at least this share of its distance.
FAR_KERNEL_WIDTH = 0.15
# The scale of a Cauchy density, worth one night, that allows for values that no night has shown.
UNFORESEEN_WIDTH = 4

# These only keep floats from overflowing.
_SMALLEST_POSITIVE = 1e-300
_LARGEST_EXPONENT = 700
_LARGEST_DISTANCE = 1e6


class Noise(NamedTuple):
    relative: bool  # whether distances are log ratios, as they are for a positive series
    size: float  # comparable to a standard deviation
    residuals: Values  # each night's distance from its own level, in units of `size`

    def distances(self, values: Values, level: float) -> Values:
        """Return how far each value is above a level, in units of the noise."""
        if self.relative:
            return (np.log(np.maximum(values, _SMALLEST_POSITIVE)) - _log(level)) / self.size
        return (values - level) / self.size

    def distance(self, value: float, level: float) -> float:
        if self.relative:
            return (_log(value) - _log(level)) / self.size
        return (value - level) / self.size

    def moved(self, level: float, distance: float) -> float:
        """Return the value that is `distance` above a level."""
        offset = distance * self.size
        if self.relative:
            return level * math.exp(min(offset, _LARGEST_EXPONENT))
        return level + offset

    def weights(self, values: Values, before: float, after: float) -> Values:
        """Return each value's log likelihood ratio for the level `after` against `before`."""
        nights, unforeseen = self._densities(self.distances(values, after))
        if_new = nights.sum(axis=1) + unforeseen
        nights, unforeseen = self._densities(self.distances(values, before))
        # One earlier visit is a blip, which must not hide a step to the same place.
        blip = nights.max(axis=1)
        if_old = nights.sum(axis=1) - blip + unforeseen
        ratios: Values = np.log(if_new / if_old)
        return ratios.clip(-MOST_WEIGHT, MOST_WEIGHT)

    def share_near(self, distance: float) -> float:
        """Return the share of nights that were about this far out, not counting one blip."""
        factors = self.residuals / distance
        visits = int(np.sum((factors > 1 / VISIT_FACTOR) & (factors < VISIT_FACTOR)))
        return max(visits - 1, 0) / len(self.residuals)

    def _densities(self, distances: Values) -> tuple[Values, Values]:
        """Return, for each distance, a row of each night's density there; and the unforeseen's."""
        distances = distances.clip(-_LARGEST_DISTANCE, _LARGEST_DISTANCE)
        usual_width = KERNEL_WIDTH * len(self.residuals) ** BANDWIDTH_EXPONENT
        widths = np.maximum(usual_width, FAR_KERNEL_WIDTH * np.abs(self.residuals))
        deviations = (distances[:, None] - self.residuals) / widths
        nights = KERNEL_PEAK * np.exp(-(deviations**2) / 2) / widths
        unforeseen = 1 / (UNFORESEEN_WIDTH * np.pi * (1 + (distances / UNFORESEEN_WIDTH) ** 2))
        return nights, unforeseen


def night_noise(values: Values, starts: Sequence[int]) -> Noise:
    """Return the noise of two or more values, pooled over the levels that begin at `starts`."""
    relative = bool(values.min() > 0)
    if relative:
        residuals = _residuals(np.log(values), starts)
        smallest = SMALLEST_NOISE
    else:
        residuals = _residuals(values, starts)
        smallest = SMALLEST_NOISE * median(np.abs(values[-REMEMBERED_NIGHTS:]))
    # Jumps between neighbours, unlike distances from the level, do not grow with drift.
    jumps = np.abs(residuals[1:] - residuals[:-1])
    size = max(median(jumps) / NORMAL_JUMP, smallest, DUST)
    return Noise(relative, size, residuals / size)


def _residuals(values: Values, starts: Sequence[int]) -> Values:
    """Return how far each of the latest nights is above the median of its own level."""
    inner_starts = [start for start in starts if 0 < start < len(values)]
    edges = [0, *inner_starts, len(values)]
    levels = [values[start:end] for start, end in pairwise(edges) if end - start > 1]
    if not levels:
        levels = [values]
    return np.concatenate([level - median(level) for level in levels])[-REMEMBERED_NIGHTS:]


def _log(value: float) -> float:
    return math.log(max(value, _SMALLEST_POSITIVE))
