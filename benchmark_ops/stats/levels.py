"""The levels that a series has had since its last told step."""

from itertools import pairwise
from typing import NamedTuple

from benchmark_ops.stats.night_noise import Noise
from benchmark_ops.stats.robust import median
from benchmark_ops.stats.series_history import (
    CLEAR_SIZE,
    LATEST_NIGHTS,
    LEVEL_NIGHTS,
    RECENT_NIGHTS,
    SMALLEST_SIZE,
    TOLD_LEVEL_RUNS,
    SeriesHistory,
    differ,
)

# The detector may place a told step this many nights later than it was told.
PLACEMENT_ERROR = 2
# The median of fewer nights is no better than the measurements that confirmed their level.
FEWEST_REFINING_RUNS = 5


class Level(NamedTuple):
    start: int
    end: int
    value: float
    runs: int  # how many values `value` rests on


def levels_of(history: SeriesHistory, changes: list[int], noise: Noise) -> list[Level]:
    """Return the levels since the last told step, without tonight's value."""
    values = history.values[:-1]
    told_start, told_level = max(history.known, default=(0, None))
    later_changes = [start for start in changes if start > told_start + PLACEMENT_ERROR]
    levels = []
    for start, end in pairwise([max(told_start, 0), *later_changes, len(values)]):
        nights = values[start:end][-LEVEL_NIGHTS:]
        levels.append(Level(start, end, median(nights), len(nights)))
    if told_level is not None and not _refines(levels[0], told_level, noise):
        levels[0] = levels[0]._replace(value=told_level, runs=TOLD_LEVEL_RUNS)
    return levels


def _refines(level: Level, told_level: float, noise: Noise) -> bool:
    """Return whether the nights give the told level better. Moving away from it is a new shift."""
    if level.runs < FEWEST_REFINING_RUNS:
        return False
    return abs(noise.distance(level.value, told_level)) <= SMALLEST_SIZE


def without_excursions(history: SeriesHistory, levels: list[Level], noise: Noise) -> list[Level]:
    """Return the levels, with one that went back joined to the one that it went back to."""
    lasting: list[Level] = []
    for level in levels:
        index = _index_returned_to(history, level, lasting, noise)
        if index is None:
            lasting.append(level)
        else:
            lasting[index:] = [_joined(lasting[index], level)]
    return lasting


def _index_returned_to(
    history: SeriesHistory, level: Level, earlier_levels: list[Level], noise: Noise
) -> int | None:
    for index, earlier in enumerate(earlier_levels):
        was_long_away = level.start - earlier.end > RECENT_NIGHTS
        if was_long_away and history.is_recent(level.start):
            continue  # the way back is itself worth telling
        # After an excursion, a series need only come back to about where it was.
        is_adjacent = earlier is earlier_levels[-1]
        size = SMALLEST_SIZE if is_adjacent else CLEAR_SIZE
        if not differ(history, noise, earlier.value, level.value, size):
            return index
    return None


def _joined(earlier: Level, later: Level) -> Level:
    if later.runs >= LATEST_NIGHTS:
        return later._replace(start=earlier.start)
    return earlier._replace(end=later.end)
