"""Finds a shift that a slope fits better than any one step does."""

import numpy as np

from benchmark_ops.stats.levels import Level
from benchmark_ops.stats.night_noise import Noise
from benchmark_ops.stats.robust import Values, median
from benchmark_ops.stats.series_history import (
    CLEAR_SIZE,
    FEWEST_BASELINE_RUNS,
    LATEST_NIGHTS,
    LEVEL_NIGHTS,
    TOLD_LEVEL_RUNS,
    SeriesHistory,
    Suspicion,
    differ,
)

# Drift comes out of the detector as small steps. One that is this large between the few nights
# on either side of it is a step of its own.
ABRUPT_SIZE = 4.0
ABRUPT_NIGHTS = 5
# The old level comes from this share of the nights: more would reach far into the drift.
BASELINE_SHARE = 0.25
# A spike counts as at most this share of the shift beyond either level, so it decides no shape.
MOST_OVERSHOOT = 0.5


def drift_of(history: SeriesHistory, levels: list[Level], noise: Noise) -> Suspicion | None:
    """Return the drift since the last abrupt step, if there is a clear one."""
    origin = _last_abrupt_start(history.values, levels, noise)
    nights = history.values[origin:]
    if len(nights) < 2 * LATEST_NIGHTS:
        return None
    runs = int(len(nights) * BASELINE_SHARE)
    runs = min(max(runs, LATEST_NIGHTS), LEVEL_NIGHTS)
    before = median(nights[:runs])
    after = median(nights[-LATEST_NIGHTS:])

    if history.known and origin == levels[0].start:  # only what is beyond the told level is new
        _, told_level = max(history.known)
        if (after > before) != (after > told_level):
            return None
        if abs(after - told_level) < abs(after - before):
            before, runs = told_level, TOLD_LEVEL_RUNS
    if not differ(history, noise, before, after, CLEAR_SIZE):
        return None

    progress = noise.distances(nights, before) / noise.distance(after, before)
    if not _is_gradual(progress.clip(-MOST_OVERSHOOT, 1 + MOST_OVERSHOOT)):
        return None
    start = max(origin + _half_way_index(progress), FEWEST_BASELINE_RUNS)
    return Suspicion("drift", start, before, after, noise, runs)


def _last_abrupt_start(values: Values, levels: list[Level], noise: Noise) -> int:
    for level in reversed(levels[1:]):
        just_before = median(values[: level.start][-ABRUPT_NIGHTS:])
        just_after = median(values[level.start :][:ABRUPT_NIGHTS])
        if abs(noise.distance(just_after, just_before)) > ABRUPT_SIZE:
            return level.start
    return levels[0].start


def _is_gradual(values: Values) -> bool:
    """Return whether a level that turns into a slope explains more variance than two levels do."""
    count = len(values)
    # Each array has an entry for each number of last values that the step or slope could cover.
    lengths = np.arange(1, count)
    tail_sums = (values - values.mean())[::-1].cumsum()[:-1]
    step_spreads = lengths * (1 - lengths / count)
    slope_spreads = (lengths**2).cumsum() - lengths.cumsum() ** 2 / count
    explained_by_step = tail_sums**2 / step_spreads
    explained_by_slope = tail_sums.cumsum() ** 2 / slope_spreads
    return bool(explained_by_slope[LATEST_NIGHTS:].max() > explained_by_step.max())


def _half_way_index(progress: Values) -> int:
    """Return the index from which the progress, from 0 to 1, is mostly past half way."""
    balance = (progress.clip(0, 1) - 0.5).cumsum()
    return int(balance[:-1].argmin()) + 1
