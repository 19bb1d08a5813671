"""How much better one step explains a stretch than none, under the stretch's own noise."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.stats.robust import Values, median, redundancy

SHORTEST_LEVEL = 3
BANDWIDTH = 5.0
BINS_PER_BANDWIDTH = 3
BINS = 256
# The density of a value with no neighbours, so that a spike counts for neither side.
STRAY = 0.1
# A start is chosen with its neighbours' support, since the exact night is often a toss-up.
NEIGHBOURS = np.array([0.9, 0.95, 1, 0.95, 0.9])


def _kernel(bins_apart: NDArray[np.intp]) -> Values:
    """Heavy tails, so that one kernel suits both a sharp mode and the scatter around it."""
    return np.where(abs(bins_apart) <= 45, (1 + (bins_apart / BINS_PER_BANDWIDTH) ** 2) ** -1.5, 0)


KERNEL = _kernel(np.arange(-45, 46))
# What a value in one bin adds to the density of another. The end bins hold strays, which add none.
SHARES = _kernel(np.subtract.outer(np.arange(BINS), np.arange(BINS)))
SHARES[[0, -1]] = 0


class Step(NamedTuple):
    evidence: float  # a log likelihood ratio
    start: int
    size: float


def fit_step(values: Values, guess: int, resolution: float) -> Step:
    """The likeliest step, found by starting from one at `guess`."""
    count = len(values)
    jumps = np.abs(values[1:] - values[:-1])
    jumps.sort()
    # The lower quartile follows the sharpest mode, where a shift shows first.
    bandwidth = max(BANDWIDTH * float(jumps[count // 4]) * count**-0.2, resolution)
    width = bandwidth / BINS_PER_BANDWIDTH
    scaled = (values - median(values)) / width
    start = guess
    for _ in range(2):
        guess = start
        before, after = _levels(scaled, guess)
        as_before, as_after = _bins(scaled - before), _bins(scaled - after)
        aligned = np.concatenate((as_before[:guess], as_after[guess:]))
        density = _density(aligned)
        # Each point is judged by the others alone, or it would vouch for wherever it was put.
        old = np.log(density[as_before] - SHARES[aligned, as_before])
        new = np.log(density[as_after] - SHARES[aligned, as_after])
        gains = (old - new).cumsum()[SHORTEST_LEVEL - 1 : count - SHORTEST_LEVEL]
        best = gains.max()
        weights = np.exp(gains - best)
        start = SHORTEST_LEVEL + int(np.convolve(weights, NEIGHBOURS)[2:-2].argmax())
        if abs(start - guess) <= 2:
            break
    pooled = _bins(scaled)
    flat = np.log(_density(pooled)[pooled] - SHARES[pooled, pooled]).sum()
    evidence = float(best + new.sum() - flat + np.log(weights.mean()))
    evidence += _clearance(values[:start], values[start:], bandwidth)
    scaled[start:] -= after - before
    return Step(evidence / redundancy(scaled), start, (after - before) * width)


def _clearance(early: Values, late: Values, bandwidth: float) -> float:
    """Credit for empty space between the sides: few points cannot show a step by order alone."""
    gap = max(late.min() - early.max(), early.min() - late.max())
    if gap <= 0:
        return 0.0
    return 3 * math.log1p(gap / max(np.ptp(early), np.ptp(late), bandwidth))


def _levels(scaled: Values, start: int) -> tuple[float, float]:
    """Two levels whose difference lays one side's modes over the other's; medians hop modes."""
    before, after = median(scaled[:start]), median(scaled[start:])
    early = _density(_bins(scaled[:start] - before))
    late = _counts(_bins(scaled[start:] - after))
    overlap = np.correlate(late, early, "same")
    return before, after + int(overlap.argmax()) - BINS // 2


def _bins(scaled: Values) -> NDArray[np.intp]:
    """The first and the last bin take everything that is out of range."""
    return np.minimum(np.maximum(scaled + (BINS / 2 + 0.5), 0), BINS - 1).astype(np.intp)


def _counts(bins: NDArray[np.intp]) -> Values:
    counts = np.bincount(bins, minlength=BINS).astype(np.float64)
    counts[0] = counts[-1] = 0
    return counts


def _density(bins: NDArray[np.intp]) -> Values:
    return np.correlate(_counts(bins), KERNEL, "same") + STRAY
