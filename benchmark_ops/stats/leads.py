"""What in a history could be a shift: tonight's value, an older step, or drift.

See docs/method.md. Sizes are multiples of the series' noise.
"""

import math
import zlib
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from benchmark_ops.stats.night_noise import Noise, night_noise
from benchmark_ops.stats.robust import DUST, SMALLEST_CHANGE, Values, median

FEWEST_BASELINE_RUNS = 8
SMALLEST_SIZE = 1.25
CLEAR_SIZE = 2.5
ABRUPT_SIZE = 4.0
# How many nights give a level that may be moving, and how many one that is not.
LATEST_NIGHTS = 10
LEVEL_NIGHTS = 30
# The measurements that confirmed a level were one night's, and are worth this many runs.
TOLD_LEVEL_RUNS = 2
# A shift older than this is measured again on about one night in RETRY_NIGHTS.
NEWS_NIGHTS = 30
RETRY_NIGHTS = 7

Kind = Literal["tonight", "step", "drift"]


class SeriesHistory(NamedTuple):
    values: Values  # oldest first, without gaps, and tonight's last
    known: tuple[tuple[int, float], ...] = ()  # steps already told: first index, confirmed level
    floor: float = 0  # a shift smaller than this is never a suspect


class Suspicion(NamedTuple):
    kind: Kind
    start: int  # the first bad index
    before: float
    after: float
    noise: Noise  # of the nights before `start`
    baseline_runs: int  # how many values `before` rests on


class _Level(NamedTuple):
    start: int
    end: int
    value: float
    runs: int


def largest_lead(history: SeriesHistory, changes: list[int]) -> Suspicion | None:
    """The largest shift that has not been told, and that tonight's value shares."""
    values = history.values
    told_at = max((start for start, _ in history.known), default=0)
    if len(values) <= FEWEST_BASELINE_RUNS or told_at >= len(values) - 1:
        return None
    starts = sorted({*changes, *(start for start, _ in history.known)})
    noise = night_noise(values[:-1], starts)
    levels = _levels(history, changes, noise)
    standing = _standing(history, levels, noise)
    leads = [
        lead
        for lead in (
            _drift(history, levels, noise),
            _step(history, standing, noise),
            _tonight(history, standing, noise),
        )
        if lead and _is_due(history, lead)
    ]
    if not leads:
        return None
    # Drift explains the small steps that it is made of, so it wins unless one is much larger.
    lead = max(leads, key=lambda it: _size(it) * (1.5 if it.kind == "drift" else 1))
    return lead._replace(noise=night_noise(values[: lead.start], starts))


def _levels(history: SeriesHistory, changes: list[int], noise: Noise) -> list[_Level]:
    """The levels since the last known step, without tonight's value."""
    values = history.values[:-1]
    told_at, told = max(history.known, default=(0, math.nan))
    # The detector may place a known step a night or two later than it was told.
    edges = [max(told_at, 0), *(start for start in changes if start > told_at + 2), len(values)]
    levels = [
        _Level(low, high, median(values[low:high][-LEVEL_NIGHTS:]), min(high - low, LEVEL_NIGHTS))
        for low, high in pairwise(edges)
    ]
    first = levels[0]
    # The nights refine the level that was told, but moving away from it is a new shift.
    if history.known and (first.runs < 5 or abs(noise.distance(first.value, told)) > SMALLEST_SIZE):
        levels[0] = first._replace(value=told, runs=TOLD_LEVEL_RUNS)
    return levels


def _standing(history: SeriesHistory, levels: list[_Level], noise: Noise) -> list[_Level]:
    """The levels without excursions that went back, unless the way back is itself news."""
    standing: list[_Level] = []
    for level in levels:
        for index, earlier in enumerate(standing):
            size = SMALLEST_SIZE if earlier is standing[-1] else CLEAR_SIZE
            is_news = len(history.values) - level.start <= NEWS_NIGHTS < level.start - earlier.end
            if not is_news and not differ(history, noise, earlier.value, level.value, size):
                current = level if level.runs >= LATEST_NIGHTS else earlier
                standing[index:] = [current._replace(start=earlier.start, end=level.end)]
                break
        else:
            standing.append(level)
    return standing


def _tonight(history: SeriesHistory, standing: list[_Level], noise: Noise) -> Suspicion | None:
    """Tonight's value, with the nights just before it that were as far out."""
    values, level = history.values, standing[-1]
    tonight = float(values[-1])
    if not differ(history, noise, level.value, tonight, SMALLEST_SIZE):
        return None
    for earlier in standing[:-1]:
        is_brief = len(values) - earlier.end <= NEWS_NIGHTS
        if is_brief and not differ(history, noise, earlier.value, tonight, CLEAR_SIZE):
            return None  # the end of an excursion that nobody was told of
    shares = noise.distances(values, level.value) / noise.distance(tonight, level.value)
    start = len(values) - 1
    while start > max(level.start + 1, FEWEST_BASELINE_RUNS) and 0.5 < shares[start - 1] < 2:
        start -= 1
    kind: Kind = "tonight" if start == len(values) - 1 else "step"
    return Suspicion(kind, start, level.value, median(values[start:]), noise, level.runs)


def _step(history: SeriesHistory, standing: list[_Level], noise: Noise) -> Suspicion | None:
    if len(standing) < 2 or standing[-1].start < FEWEST_BASELINE_RUNS:
        return None
    previous, level = standing[-2:]
    old = standing[0] if history.known else previous
    # Otherwise the history is only catching up with a level that was told.
    if (level.value > previous.value) != (level.value > old.value):
        return None
    after = median(history.values[level.start :][-LEVEL_NIGHTS:])
    return Suspicion("step", level.start, old.value, after, noise, old.runs)


def _drift(history: SeriesHistory, levels: list[_Level], noise: Noise) -> Suspicion | None:
    """A shift since the last abrupt step, which a slope fits better than any one step does."""
    values = history.values
    origin = levels[0].start
    for level in levels[1:]:
        early, late = values[: level.start][-5:], values[level.start :][:5]
        if abs(noise.distance(median(late), median(early))) > ABRUPT_SIZE:
            origin = level.start
    span = values[origin:]
    if len(span) < 2 * LATEST_NIGHTS:
        return None
    runs = min(max(len(span) // 4, LATEST_NIGHTS), LEVEL_NIGHTS)
    before, after = median(span[:runs]), median(span[-LATEST_NIGHTS:])
    if history.known and origin == levels[0].start:
        told = max(history.known)[1]
        if (after > before) != (after > told):
            return None
        if abs(after - told) < abs(after - before):
            before, runs = told, TOLD_LEVEL_RUNS
    if not differ(history, noise, before, after, CLEAR_SIZE):
        return None
    progress = noise.distances(span, before) / noise.distance(after, before)
    if not _is_gradual(progress.clip(-0.5, 1.5)):
        return None
    # The first bad night is the one from which the series is mostly past half way.
    start = origin + int((progress.clip(0, 1) - 0.5).cumsum()[:-1].argmin()) + 1
    return Suspicion("drift", max(start, FEWEST_BASELINE_RUNS), before, after, noise, runs)


def _is_gradual(values: Values) -> bool:
    """Whether a level that turns into a slope explains more variance than two levels do."""
    count = len(values)
    tails = (values - values.mean())[::-1].cumsum()[:-1]
    lengths = np.arange(1, count)
    as_step = tails**2 / (lengths * (1 - lengths / count))
    ramp_spreads = (lengths**2).cumsum() - lengths.cumsum() ** 2 / count
    as_slope = tails.cumsum() ** 2 / ramp_spreads
    return bool(as_slope[LATEST_NIGHTS:].max() > as_step.max())


def _is_due(history: SeriesHistory, lead: Suspicion) -> bool:
    values = history.values
    if not differ(history, lead.noise, lead.before, lead.after, SMALLEST_SIZE):
        return False
    if abs(values[-1] - lead.after) >= abs(values[-1] - lead.before):
        return False
    # Nothing records a dismissal, so the values draw lots: the same answer for the same history.
    is_drawn = zlib.crc32(values.tobytes()) % RETRY_NIGHTS == 0
    return len(values) - lead.start <= NEWS_NIGHTS or is_drawn


def differ(history: SeriesHistory, noise: Noise, before: float, after: float, size: float) -> bool:
    """Whether two levels are `size` times the noise apart, and far enough apart to matter."""
    smallest = max(history.floor, SMALLEST_CHANGE * abs(before), 0 if noise.relative else DUST)
    return abs(noise.distance(after, before)) >= size and abs(after - before) >= smallest


def _size(suspicion: Suspicion) -> float:
    return abs(suspicion.noise.distance(suspicion.after, suspicion.before))
