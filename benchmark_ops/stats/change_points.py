"""Where a series changes level. See docs/method.md."""

from collections.abc import Sequence

import numpy as np

from benchmark_ops.stats.cuts import propose_cuts
from benchmark_ops.stats.robust import DUST, SMALLEST_CHANGE, Values, median
from benchmark_ops.stats.step_fit import SHORTEST_LEVEL, fit_step

# The log likelihood ratio that a step needs. `python -m perf detection` cross-validates it.
EVIDENCE = 8.0
# So that the smallest change stands well clear of the kernel in a series without noise.
BANDWIDTHS_IN_SMALLEST_CHANGE = 10
# Dividing by less could overflow.
SMALLEST_DIVISOR = 1e-100


def change_points(series: Sequence[Values], evidence: float = EVIDENCE) -> list[list[int]]:
    """Return, for each series, the first index of each new level. NaN is a gap."""
    found = []
    for values in series:
        indices = np.isfinite(values).nonzero()[0]
        starts = _changes(values[indices], evidence)
        found.append([int(indices[start]) for start in starts])
    return found


def _changes(values: Values, evidence: float) -> list[int]:
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    scaled, smallest_change = _rescaled(values)
    return _prune(scaled, propose_cuts(scaled), smallest_change, evidence)


def _rescaled(values: Values) -> tuple[Values, float]:
    """Return the values on the scale that steps are fitted on, and the smallest change there."""
    # Slowdowns multiply, so that on a log scale each level has the same noise.
    if values.min() > 0:
        return np.log(values), SMALLEST_CHANGE
    unit = max(float(np.abs(values).max()), 1.0)
    scaled = values / unit
    return scaled, max(SMALLEST_CHANGE * median(np.abs(scaled)), DUST / unit, SMALLEST_DIVISOR)


def _prune(values: Values, cuts: list[int], smallest_change: float, evidence: float) -> list[int]:
    """Return the cuts that are left once the weakest has been dropped until all have `evidence`."""
    edges = [0, *cuts, len(values)]
    strengths = [np.inf] * len(edges)  # the two ends stay so, and are never dropped
    resolution = smallest_change / BANDWIDTHS_IN_SMALLEST_CHANGE

    def refit(index: int) -> None:
        """Move a cut to its best place between its neighbours, and note its strength."""
        start, cut, end = edges[index - 1 : index + 2]
        step = fit_step(values[start:end], cut - start, resolution)
        edges[index] = start + step.start
        strengths[index] = step.evidence
        if abs(step.size) < smallest_change:
            strengths[index] = -np.inf

    for index in range(1, len(edges) - 1):
        refit(index)
    while min(strengths) < evidence:
        weakest = strengths.index(min(strengths))
        del edges[weakest], strengths[weakest]
        for neighbour in (weakest - 1, weakest):
            if 0 < neighbour < len(edges) - 1:
                refit(neighbour)
    return edges[1:-1]
