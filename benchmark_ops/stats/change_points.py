"""Where a series changes level. See docs/method.md."""

from collections.abc import Sequence

import numpy as np

from benchmark_ops.stats.robust import DUST, SMALLEST_CHANGE, Values, median, rank_redundancy, ranks
from benchmark_ops.stats.step_fit import SHORTEST_LEVEL, fit_step

# The log likelihood ratio that a step needs. `python -m perf detection` cross-validates it.
EVIDENCE = 8.0
# Scores above these make a cut worth the cost of a fit.
CUT_SCORE = 10.0
EXCURSION_SCORE = 13.0
MOST_NOISE_REDUNDANCY = 3.0
EXCURSION_LENGTHS = (5, 10, 20, 40)
# Cosines of a value's quantile: the first follows the level, and the rest follow narrow modes.
QUANTILES = 1024
_ORDERS = np.arange(1, 5)[:, None]
WAVES = np.cos(_ORDERS * np.linspace(0, np.pi, QUANTILES)) * np.sqrt(2) / _ORDERS**0.25


def change_points(series: Sequence[Values], evidence: float = EVIDENCE) -> list[list[int]]:
    """For each series, the first index of each new level. NaN is a gap."""
    found = []
    for values in series:
        kept = np.isfinite(values).nonzero()[0]
        found.append([int(kept[start]) for start in _changes(values[kept], evidence)])
    return found


def _changes(values: Values, evidence: float) -> list[int]:
    if len(values) < 2 * SHORTEST_LEVEL:
        return []
    # Slowdowns multiply, so that on a log scale each level has the same noise.
    if values.min() > 0:
        values, smallest = np.log(values), SMALLEST_CHANGE
    else:
        unit = max(float(np.abs(values).max()), 1.0)
        values = values / unit
        smallest = max(SMALLEST_CHANGE * median(np.abs(values)), DUST / unit, 1e-100)
    return _prune(values, _propose(values, smallest), smallest, evidence)


def _propose(values: Values, smallest: float) -> list[int]:
    """Too many cuts rather than too few, since a step that is left in hides its neighbours."""
    cuts: list[int] = []
    stretches = [(0, len(values))]
    while stretches:
        low, high = stretches.pop()
        if inner := [low + cut for cut in _likeliest_cuts(values[low:high])]:
            cuts += inner
            stretches += zip([low, *inner], [*inner, high], strict=True)
    return sorted(cuts)


def _likeliest_cuts(values: Values) -> list[int]:
    """One cut, or the two ends of an excursion, or none."""
    count = len(values)
    if count < 2 * SHORTEST_LEVEL:
        return []
    ranked = ranks(values)
    alike = rank_redundancy(ranked)
    # Noise that wanders scores high by chance. Neighbours as alike as this are not noise, though.
    if alike > MOST_NOISE_REDUNDANCY:
        alike = 1
    totals = WAVES.take(ranked * (QUANTILES // 2) // count, axis=1).cumsum(axis=1)
    shares = np.arange(SHORTEST_LEVEL, count - SHORTEST_LEVEL + 1) / count
    sums = totals[:, SHORTEST_LEVEL - 1 : count - SHORTEST_LEVEL] - totals[:, -1:] * shares
    scores = (sums * sums).sum(axis=0) / (count * shares * (1 - shares))
    best = int(scores.argmax())
    # Ranks cannot score much above the number of points, so short stretches need less.
    if scores[best] > min(CUT_SCORE * alike, count / 2):
        return [best + SHORTEST_LEVEL]
    for length in EXCURSION_LENGTHS:
        if length < len(shares):
            rises = np.abs(sums[0, length:] - sums[0, :-length])
            first = int(rises.argmax())
            score = rises[first] ** 2 / (length * (1 - length / count))
            if score > min(EXCURSION_SCORE * alike, 1.8 * length):
                return [first + SHORTEST_LEVEL, first + SHORTEST_LEVEL + length]
    return []


def _prune(values: Values, cuts: list[int], smallest: float, evidence: float) -> list[int]:
    """Fits each cut between its neighbours, and drops the weakest until all are strong."""
    edges = [0, *cuts, len(values)]

    def refit(index: int) -> float:
        low, cut, high = edges[index - 1 : index + 2]
        step = fit_step(values[low:high], cut - low, smallest / 10)
        edges[index] = low + step.start
        return step.evidence if abs(step.size) >= smallest else -np.inf

    strengths = [np.inf, *(refit(index) for index in range(1, len(edges) - 1)), np.inf]
    while (weakest := min(strengths)) < evidence:
        dropped = strengths.index(weakest)
        del edges[dropped], strengths[dropped]
        for index in (dropped - 1, dropped):
            if 0 < index < len(edges) - 1:
                strengths[index] = refit(index)
    return edges[1:-1]
