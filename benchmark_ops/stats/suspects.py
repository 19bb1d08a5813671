"""Which histories look changed tonight, and whether measuring again bears that out.

See docs/method.md. A weight is a log likelihood ratio, for the new level against the old.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmark_ops.stats.change_points import change_points
from benchmark_ops.stats.leads import (
    CLEAR_SIZE,
    FEWEST_BASELINE_RUNS,
    LATEST_NIGHTS,
    LEVEL_NIGHTS,
    SMALLEST_SIZE,
    SeriesHistory,
    Suspicion,
    differ,
    largest_lead,
)
from benchmark_ops.stats.robust import Values, median, redundancy

__all__ = [
    "FEWEST_BASELINE_RUNS",
    "MOST_REPEATS",
    "SeriesHistory",
    "Judgement",
    "Shift",
    "Suspicion",
    "judge",
    "shift_of",
    "suspicions",
]

FEWEST_REPEATS = 3
MOST_REPEATS = 16
# The weight that the bad nights need to be worth a repeat.
HINT = 1.5
# The weights at which repeats settle it.
PROOF = 20.0
DISPROOF = -2.0
# Repeats share their night's luck. So the history must also visit the level on at most this share
# of its nights, or else the bad nights must be too many in a row for a visit.
RARE = 0.1
UNLIKELY_VISIT = 0.01
# A machine can stay in a slow mode for days, so only the bad nights after these add to the proof.
SPELL_NIGHTS = 10

Judgement = Literal["persists", "gone", "again", "unclear"]


class Shift(NamedTuple):
    before: float
    after: float
    low: float  # a 95% interval of `after`, widened by the uncertainty of `before`
    high: float


def suspicions(histories: Sequence[SeriesHistory]) -> list[Suspicion | None]:
    """For each history, the shift that is worth measuring again tonight, if there is one."""
    found = []
    all_changes = change_points([history.values for history in histories])
    for history, changes in zip(histories, all_changes, strict=True):
        lead = largest_lead(history, changes)
        is_suspect = lead and _night_weights(history, lead, lead.after).sum() >= HINT
        found.append(lead if is_suspect else None)
    return found


def judge(history: SeriesHistory, suspicion: Suspicion, repeats: Sequence[float]) -> Judgement:
    """Whether tonight's fresh measurements bear a suspicion out, or "again" for another one."""
    fresh = np.array(repeats, dtype=np.float64)
    if not len(fresh):
        return "again"
    if not np.isfinite(fresh).all():
        return "unclear"
    noise, before, after = suspicion.noise, suspicion.before, median(fresh)
    is_same_way = (after > before) == (suspicion.after > before)
    if not (is_same_way and differ(history, noise, before, after, SMALLEST_SIZE)):
        return "gone"
    size = abs(noise.distance(after, before))
    # A repeat that is a little off does not bear out a value that was far off.
    if size < min(CLEAR_SIZE, abs(noise.distance(suspicion.after, before)) / 4):
        return "gone"
    # A short history may not have shown all of its modes yet, least of all the near ones.
    most = math.log(size * max(size, len(noise.residuals))) / 2
    weight = noise.weights(fresh, before, after).clip(max=most).sum()
    if weight < DISPROOF:
        return "gone"
    if len(fresh) < FEWEST_REPEATS:
        return "again"

    nights = _night_weights(history, suspicion, after)
    needed = PROOF - np.clip(nights[SPELL_NIGHTS:].sum() / 2, 0, PROOF / 2)
    if weight >= needed:
        visits = noise.share_near(noise.distance(after, before))
        is_unusual = visits <= RARE or visits ** np.sum(nights > 0) <= UNLIKELY_VISIT
        return "persists" if is_unusual else "unclear"
    left = MOST_REPEATS - len(fresh)
    is_on_course = weight / len(fresh) >= needed / MOST_REPEATS / 2
    return "again" if left > 0 and is_on_course and weight + left * most >= needed else "unclear"


def _night_weights(history: SeriesHistory, suspicion: Suspicion, after: float) -> Values:
    nights = history.values[suspicion.start :][-LEVEL_NIGHTS:]
    return suspicion.noise.weights(nights, suspicion.before, after)


def shift_of(history: SeriesHistory, suspicion: Suspicion, repeats: Sequence[float]) -> Shift:
    """The old level, and the new one with its interval."""
    noise = suspicion.noise
    nights = history.values[suspicion.start :][-LATEST_NIGHTS:]
    measured = np.append(nights, [value for value in repeats if math.isfinite(value)])
    after = median(measured)
    # Far spikes do not move a median, so they do not widen its interval.
    old_spread = float(noise.residuals.clip(-3, 3).std(ddof=1))
    new_spread = 1.48 * median(np.abs(noise.distances(measured, after)))
    weights = (LATEST_NIGHTS, len(measured) - 1)
    variance = float(np.average([old_spread**2, new_spread**2], weights=weights))
    alike = redundancy(noise.residuals)
    # Half of the variance is taken to belong to the night, which no repeat averages away.
    new_runs = (len(nights) - 1) / alike + (1 + len(repeats)) / (1 + len(repeats) / 2)
    variance *= 1 / new_runs + alike / suspicion.baseline_runs
    # A median varies more than a mean does, by up to π/2.
    reach = float(stdtrit(len(noise.residuals) - 1, 0.975)) * math.sqrt(variance * math.pi / 2)
    return Shift(suspicion.before, after, noise.moved(after, -reach), noise.moved(after, reach))
