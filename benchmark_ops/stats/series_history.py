"""A series' history, a suspected shift in it, and the limits that all tests of it share.

See docs/method.md. A size is a multiple of the series' noise.
"""

from typing import Literal, NamedTuple

from benchmark_ops.stats.night_noise import Noise
from benchmark_ops.stats.robust import DUST, SMALLEST_CHANGE, Values

FEWEST_BASELINE_RUNS = 8  # fewer say too little of the noise
# Levels that are nearer than the first size count as one. Noise seldom reaches the second.
SMALLEST_SIZE = 1.25
CLEAR_SIZE = 2.5
# How many nights give a level that may be moving, and how many one that is not.
LATEST_NIGHTS = 10
LEVEL_NIGHTS = 30
# The measurements that confirmed a level were one night's, and are worth this many runs.
TOLD_LEVEL_RUNS = 2
# What began or ended longer ago than this has had its chances to be told.
RECENT_NIGHTS = 30

Shape = Literal["tonight", "step", "drift"]


class SeriesHistory(NamedTuple):
    values: Values  # oldest first, without gaps, and tonight's last
    known: tuple[tuple[int, float], ...] = ()  # steps already told: first index, confirmed level
    floor: float = 0  # a shift smaller than this is never a suspect

    def is_recent(self, index: int) -> bool:
        return len(self.values) - index <= RECENT_NIGHTS


class Suspicion(NamedTuple):
    kind: Shape
    start: int  # the first bad index
    before: float
    after: float
    noise: Noise  # of the nights before `start`
    baseline_runs: int  # how many values `before` rests on

    @property
    def size(self) -> float:
        return abs(self.noise.distance(self.after, self.before))


def differ(history: SeriesHistory, noise: Noise, before: float, after: float, size: float) -> bool:
    """Return whether two levels are `size` times the noise apart, and far enough to matter."""
    smallest = max(history.floor, SMALLEST_CHANGE * abs(before))
    if not noise.relative:
        smallest = max(smallest, DUST)
    return abs(noise.distance(after, before)) >= size and abs(after - before) >= smallest
