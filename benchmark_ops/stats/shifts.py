"""What in a history could be a shift: tonight's value, an older step, or drift."""

import zlib

from benchmark_ops.stats.drift import drift_of
from benchmark_ops.stats.levels import Level, levels_of, without_excursions
from benchmark_ops.stats.night_noise import Noise, night_noise
from benchmark_ops.stats.robust import median
from benchmark_ops.stats.series_history import (
    CLEAR_SIZE,
    FEWEST_BASELINE_RUNS,
    LEVEL_NIGHTS,
    SMALLEST_SIZE,
    SeriesHistory,
    Shape,
    Suspicion,
    differ,
)

# Drift explains the small steps that it is made of, so it wins unless one is this much larger.
DRIFT_PREFERENCE = 1.5
# Nights whose distances from their level are within this factor are part of one shift.
SAME_SHIFT_FACTOR = 2
# An old shift has often been dismissed already, so it is tried on one night in this many.
RETRY_NIGHTS = 7


def largest_shift(history: SeriesHistory, changes: list[int]) -> Suspicion | None:
    """Return the largest shift that has not been told, and that tonight's value shares."""
    earlier_values = history.values[:-1]
    told_starts = [start for start, _ in history.known]
    if len(earlier_values) < FEWEST_BASELINE_RUNS:
        return None
    if max(told_starts, default=0) >= len(earlier_values):
        return None
    starts = sorted({*changes, *told_starts})
    noise = night_noise(earlier_values, starts)
    levels = levels_of(history, changes, noise)
    lasting_levels = without_excursions(history, levels, noise)
    candidates = [
        drift_of(history, levels, noise),
        _latest_step(history, lasting_levels, noise),
        _tonights_shift(history, lasting_levels, noise),
    ]
    shifts = [shift for shift in candidates if shift and _is_due(history, shift)]
    if not shifts:
        return None
    largest = max(shifts, key=_priority)
    return largest._replace(noise=night_noise(history.values[: largest.start], starts))


def _priority(shift: Suspicion) -> float:
    if shift.kind == "drift":
        return shift.size * DRIFT_PREFERENCE
    return shift.size


def _tonights_shift(history: SeriesHistory, levels: list[Level], noise: Noise) -> Suspicion | None:
    """Return tonight's shift, which takes in the nights just before it that were as far out."""
    values, level = history.values, levels[-1]
    tonight = float(values[-1])
    if not differ(history, noise, level.value, tonight, SMALLEST_SIZE):
        return None
    for earlier in levels[:-1]:
        is_back = not differ(history, noise, earlier.value, tonight, CLEAR_SIZE)
        if is_back and history.is_recent(earlier.end):
            return None  # the end of an excursion that nobody was told of

    factors = noise.distances(values, level.value) / noise.distance(tonight, level.value)
    is_as_far_out = (factors > 1 / SAME_SHIFT_FACTOR) & (factors < SAME_SHIFT_FACTOR)
    earliest_start = max(level.start + 1, FEWEST_BASELINE_RUNS)
    start = len(values) - 1
    shape: Shape = "tonight"
    while start > earliest_start and is_as_far_out[start - 1]:
        start -= 1
        shape = "step"
    return Suspicion(shape, start, level.value, median(values[start:]), noise, level.runs)


def _latest_step(history: SeriesHistory, levels: list[Level], noise: Noise) -> Suspicion | None:
    """Return the step to the last level: from the told level, or else from the one before."""
    if len(levels) < 2 or levels[-1].start < FEWEST_BASELINE_RUNS:
        return None
    previous, level = levels[-2:]
    baseline = levels[0] if history.known else previous
    if (level.value > previous.value) != (level.value > baseline.value):
        return None  # the history is only catching up with a level that was told
    after = median(history.values[level.start :][-LEVEL_NIGHTS:])
    return Suspicion("step", level.start, baseline.value, after, noise, baseline.runs)


def _is_due(history: SeriesHistory, shift: Suspicion) -> bool:
    """Return whether a shift is large enough, still there tonight, and recent or drawn by lot."""
    if not differ(history, shift.noise, shift.before, shift.after, SMALLEST_SIZE):
        return False
    tonight = history.values[-1]
    if abs(tonight - shift.after) >= abs(tonight - shift.before):
        return False
    if history.is_recent(shift.start):
        return True
    # Nothing records a dismissal, so the values draw lots: the same answer for the same history.
    return zlib.crc32(history.values.tobytes()) % RETRY_NIGHTS == 0
