"""Proposes where a series may change level. It uses only ranks, which is quick."""

from itertools import pairwise

import numpy as np

from benchmark_ops.stats.robust import Values, rank_redundancy, ranks
from benchmark_ops.stats.step_fit import SHORTEST_LEVEL

# Scores above these are worth the cost of a fit. A year of noise alone has one in five series.
CUT_SCORE = 10.0
EXCURSION_SCORE = 13.0
# Ranks cannot score much above the number of values, so few values need only this much for each.
CUT_SCORE_PER_VALUE = 0.5
EXCURSION_SCORE_PER_VALUE = 1.8
# Neighbours that are more alike than this are on different levels, and not in wandering noise.
MOST_NOISE_REDUNDANCY = 3.0
# Any length near one of these scores well enough. A longer excursion shows as a single cut.
EXCURSION_LENGTHS = (5, 10, 20, 40)

# Cosines of a value's quantile: the first follows the level, and the rest follow narrow modes.
QUANTILES = 1024
_ORDERS = np.array([[1], [2], [3], [4]])
_DAMPING = _ORDERS**0.25  # most changes move the level, so the higher orders count for less
WAVES = np.cos(_ORDERS * np.linspace(0, np.pi, QUANTILES)) * np.sqrt(2) / _DAMPING


def propose_cuts(values: Values) -> list[int]:
    """Return too many cuts rather than too few, since a step that is left in hides others."""
    cuts: list[int] = []
    stretches = [(0, len(values))]
    while stretches:
        start, end = stretches.pop()
        inner = [start + cut for cut in _likeliest_cuts(values[start:end])]
        if inner:
            cuts += inner
            stretches += pairwise([start, *inner, end])
    return sorted(cuts)


def _likeliest_cuts(values: Values) -> list[int]:
    """Return one cut, or the two ends of an excursion, or none."""
    count = len(values)
    if count < 2 * SHORTEST_LEVEL:
        return []
    doubled_ranks = ranks(values)
    # Noise that wanders scores high by chance, so more is asked of it.
    redundancy = rank_redundancy(doubled_ranks)
    if redundancy > MOST_NOISE_REDUNDANCY:
        redundancy = 1

    # A cut's surplus is how far the waves' sum before it exceeds its share of their whole sum.
    quantiles = doubled_ranks * (QUANTILES // 2) // count
    sums = WAVES.take(quantiles, axis=1).cumsum(axis=1)
    shares = np.arange(SHORTEST_LEVEL, count - SHORTEST_LEVEL + 1) / count
    surpluses = sums[:, SHORTEST_LEVEL - 1 : -SHORTEST_LEVEL] - sums[:, -1:] * shares

    variances = count * shares * (1 - shares)
    scores = (surpluses * surpluses).sum(axis=0) / variances
    best = int(scores.argmax())
    if scores[best] > min(CUT_SCORE * redundancy, CUT_SCORE_PER_VALUE * count):
        return [SHORTEST_LEVEL + best]
    return _excursion(surpluses[0], count, redundancy)


def _excursion(level_surpluses: Values, count: int, redundancy: float) -> list[int]:
    """Return the ends of the shortest stretch that stands out from the rest, or none."""
    for length in EXCURSION_LENGTHS:
        if length >= len(level_surpluses):
            break
        rises = np.abs(level_surpluses[length:] - level_surpluses[:-length])
        best = int(rises.argmax())
        variance = length * (1 - length / count)
        score = rises[best] ** 2 / variance
        if score > min(EXCURSION_SCORE * redundancy, EXCURSION_SCORE_PER_VALUE * length):
            start = SHORTEST_LEVEL + best
            return [start, start + length]
    return []
