"""How much better one step explains a stretch than none, under the stretch's own noise.

The noise is a kernel density, which is computed on bins for speed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.stats.robust import BANDWIDTH_EXPONENT, Values, median, redundancy

Bins = NDArray[np.intp]

SHORTEST_LEVEL = 3  # fewer values have no median that ignores a spike
# In lower quartiles of the jumps. For normal noise, five of those are about two deviations.
BANDWIDTH = 5.0
# The bins span 85 bandwidths, finely enough that rounding to a bin hardly moves a density.
BINS_PER_BANDWIDTH = 3
BINS = 256
KERNEL_REACH = 15 * BINS_PER_BANDWIDTH  # there the kernel is under a 3,000th of its peak
# The density of a value with no neighbours, so that a spike counts for neither side.
STRAY_DENSITY = 0.1
# A start is chosen with its neighbours' support, since the exact night is often a toss-up.
NEIGHBOUR_SUPPORT = np.array([0.9, 0.95, 1, 0.95, 0.9])
NEIGHBOURS = len(NEIGHBOUR_SUPPORT) // 2  # on each side
# At this weight, a wide gap makes a step of as few as three values a side.
GAP_WEIGHT = 3


def _kernel(bins_apart: Bins) -> Values:
    """Return a kernel with heavy tails, which suits both a sharp mode and the scatter around it."""
    heights = (1 + (bins_apart / BINS_PER_BANDWIDTH) ** 2) ** -1.5
    return np.where(abs(bins_apart) <= KERNEL_REACH, heights, 0)


KERNEL = _kernel(np.arange(-KERNEL_REACH, KERNEL_REACH + 1))
# What a value in one bin adds to the density of another. The end bins hold strays, which add none.
SHARES = _kernel(np.subtract.outer(np.arange(BINS), np.arange(BINS)))
SHARES[[0, -1]] = 0


class Step(NamedTuple):
    evidence: float  # a log likelihood ratio
    start: int
    size: float


class _TwoLevels(NamedTuple):
    start: int
    size: float  # in bins
    log_likelihood: float  # averaged over all starts, since none was known beforehand


def fit_step(values: Values, guess: int, resolution: float) -> Step:
    """Return the likeliest step, found by starting from one at `guess`.

    `resolution` is the narrowest that the kernel may be, which matters in a series without noise.
    """
    bandwidth = max(_bandwidth(values), resolution)
    bin_width = bandwidth / BINS_PER_BANDWIDTH
    scaled = (values - median(values)) / bin_width

    fit = _fit_two_levels(scaled, guess)
    if abs(fit.start - guess) > NEIGHBOURS:  # the levels came from the wrong values
        fit = _fit_two_levels(scaled, fit.start)

    evidence = fit.log_likelihood - _one_level_log_likelihood(scaled)
    evidence += _credit_for_gap(values[: fit.start], values[fit.start :], bandwidth)
    residuals = scaled.copy()
    residuals[fit.start :] -= fit.size
    return Step(evidence / redundancy(residuals), fit.start, fit.size * bin_width)


def _bandwidth(values: Values) -> float:
    count = len(values)
    jumps = np.abs(values[1:] - values[:-1])
    jumps.sort()
    # The lower quartile follows the sharpest mode, where a shift shows first.
    small_jump = float(jumps[count // 4])
    return BANDWIDTH * small_jump * math.pow(count, BANDWIDTH_EXPONENT)


def _fit_two_levels(scaled: Values, guess: int) -> _TwoLevels:
    """Take the levels from either side of `guess`, and return the start that suits them best."""
    before, after = _levels(scaled[:guess], scaled[guess:])
    bins_if_old = _bins(scaled - before)
    bins_if_new = _bins(scaled - after)
    noise_bins = np.concatenate((bins_if_old[:guess], bins_if_new[guess:]))
    density = _density(noise_bins)
    # Each value is judged by the others alone, or it would vouch for wherever it was put.
    log_density_if_old = np.log(density[bins_if_old] - SHARES[noise_bins, bins_if_old])
    log_density_if_new = np.log(density[bins_if_new] - SHARES[noise_bins, bins_if_new])

    # For each possible start, what is gained by putting the values before it at the old level.
    gains = (log_density_if_old - log_density_if_new).cumsum()
    gains = gains[SHORTEST_LEVEL - 1 : -SHORTEST_LEVEL]
    best_gain = gains.max()
    likelihoods = np.exp(gains - best_gain)
    support = np.convolve(likelihoods, NEIGHBOUR_SUPPORT)[NEIGHBOURS:-NEIGHBOURS]
    start = SHORTEST_LEVEL + int(support.argmax())
    log_likelihood = log_density_if_new.sum() + best_gain + np.log(likelihoods.mean())
    return _TwoLevels(start, after - before, float(log_likelihood))


def _one_level_log_likelihood(scaled: Values) -> float:
    bins = _bins(scaled)
    density_of_others = _density(bins)[bins] - SHARES[bins, bins]
    return float(np.log(density_of_others).sum())


def _credit_for_gap(early: Values, late: Values, bandwidth: float) -> float:
    """Return the evidence in empty space between the sides: a few values have none in order."""
    gap = max(late.min() - early.max(), early.min() - late.max())
    if gap <= 0:
        return 0.0
    spread = max(np.ptp(early), np.ptp(late), bandwidth)
    return GAP_WEIGHT * math.log1p(gap / spread)


def _levels(early: Values, late: Values) -> tuple[float, float]:
    """Return two levels whose difference lays one side's modes over the other's.

    The medians alone would not do, since each may lie in another mode.
    """
    before, after = median(early), median(late)
    early_density = _density(_bins(early - before))
    late_counts = _counts(_bins(late - after))
    overlap = np.correlate(late_counts, early_density, "same")
    return before, after + int(overlap.argmax()) - BINS // 2


def _bins(scaled: Values) -> Bins:
    """Return the nearest bins, with 0 in the middle. The end bins take all that is out of range."""
    positions = scaled + (BINS / 2 + 0.5)
    return np.minimum(np.maximum(positions, 0), BINS - 1).astype(np.intp)


def _counts(bins: Bins) -> Values:
    counts = np.bincount(bins, minlength=BINS).astype(np.float64)
    counts[0] = counts[-1] = 0
    return counts


def _density(bins: Bins) -> Values:
    return np.correlate(_counts(bins), KERNEL, "same") + STRAY_DENSITY
