"""Summaries that a spike does not move, quick enough to call for every series."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

# Anything smaller is rounding: as a share of the level, and around zero.
SMALLEST_CHANGE = 0.001
DUST = 1e-12
# The standard deviation of normal values, in median absolute deviations.
DEVIATION_PER_MAD = 1.48
# A kernel density's best bandwidth shrinks with this power of the number of values.
BANDWIDTH_EXPONENT = -0.2
# A step that is still in the values reads as correlation, and must not discount itself away.
MOST_CORRELATION = 0.6


def median(values: Values) -> float:
    """Return the same as `np.median`, which takes ten times as long on short arrays."""
    ordered = values.copy()
    ordered.sort()
    count = len(ordered)
    return float(ordered[(count - 1) // 2]) / 2 + float(ordered[count // 2]) / 2


def ranks(values: Values) -> NDArray[np.intp]:
    """Return twice each value's rank, from 1 to twice the count less 1. Ties share theirs."""
    order = values.argsort()
    ordered = values[order]
    doubled = np.empty(len(values), dtype=np.intp)
    doubled[order] = ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")
    return doubled


def redundancy(residuals: Values) -> float:
    """Return how many neighbouring values it takes to say as much as one independent value."""
    return rank_redundancy(ranks(residuals))


def rank_redundancy(doubled_ranks: NDArray[np.intp]) -> float:
    """Return the `redundancy` of values that are already ranked."""
    centred = doubled_ranks.astype(np.float64) - len(doubled_ranks)
    spread = float(centred @ centred)
    if spread == 0:
        return 1.0
    correlation = float(centred[1:] @ centred[:-1]) / spread
    correlation = min(max(correlation, 0.0), MOST_CORRELATION)
    return (1 + correlation) / (1 - correlation)
