"""Summaries that a spike does not move, quick enough to call for every series."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

# Anything smaller is rounding: as a share of the level, and around zero.
SMALLEST_CHANGE = 0.001
DUST = 1e-12


def median(values: Values) -> float:
    """The same as `np.median`, which takes ten times as long on short arrays."""
    ordered = values.copy()
    ordered.sort()
    count = len(ordered)
    return float(ordered[(count - 1) // 2]) / 2 + float(ordered[count // 2]) / 2


def ranks(values: Values) -> NDArray[np.intp]:
    """Twice each value's rank, from 1 to twice the count less 1. Equal values share theirs."""
    order = values.argsort()
    ordered = values[order]
    doubled = np.empty(len(values), dtype=np.intp)
    doubled[order] = ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")
    return doubled


def redundancy(residuals: Values) -> float:
    """How many neighbouring points it takes to say as much as one independent point."""
    return rank_redundancy(ranks(residuals))


def rank_redundancy(doubled_ranks: NDArray[np.intp]) -> float:
    centred = doubled_ranks.astype(np.float64) - len(doubled_ranks)
    spread = float(centred @ centred)
    likeness = float(centred[1:] @ centred[:-1]) / spread if spread else 0.0
    likeness = min(max(likeness, 0.0), 0.6)
    return (1 + likeness) / (1 - likeness)
