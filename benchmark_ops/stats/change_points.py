"""Where a series changes level. See docs/method.md."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def change_points(series: Sequence[NDArray[np.float64]]) -> list[list[int]]:
    """For each series, the first index of each new level. NaN is a gap."""
    found = []
    for values in series:
        kept = np.flatnonzero(np.isfinite(values))
        found.append([int(kept[cut]) for cut in _cuts(values[kept])])
    return found


def _cuts(values: NDArray[np.float64]) -> list[int]:
    count = len(values)
    if count < 10:
        return []
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") - count
    sizes = np.arange(1, count)
    scores = np.cumsum(ranks)[:-1] ** 2 * count / (sizes * (count - sizes))
    cut = int(scores.argmax()) + 1
    if scores[cut - 1] <= 16 * ranks.var():
        return []
    return [*_cuts(values[:cut]), cut, *(cut + later for later in _cuts(values[cut:]))]
