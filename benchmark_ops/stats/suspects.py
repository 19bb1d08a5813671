"""Which histories look changed tonight, and whether measuring again bears that out.

See docs/method.md. A weight is a log likelihood ratio, for the new level against the old.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from benchmark_ops.stats.change_points import change_points
from benchmark_ops.stats.robust import Values, median
from benchmark_ops.stats.series_history import (
    CLEAR_SIZE,
    LEVEL_NIGHTS,
    SMALLEST_SIZE,
    SeriesHistory,
    Suspicion,
    differ,
)
from benchmark_ops.stats.shifts import largest_shift

FEWEST_REPEATS = 3  # fewer have no median that ignores a spike
MOST_REPEATS = 16  # about twice what a step of five times the noise takes
# The weight that the bad nights need to be worth a repeat. It is low, since a repeat is cheap.
SUSPECT_WEIGHT = 1.5
# The weights at which repeats settle it. A false alert costs far more than waiting a night does.
# `python -m perf replay` measures both.
PROOF_WEIGHT = 20.0
DISPROOF_WEIGHT = -2.0
# A repeat that is a little off does not bear out a value that was far off. Unless it is clear in
# itself, it must show this share of the shift.
SMALLEST_SHARE_OF_SHIFT = 0.25
# Repeats share their night's luck. So the history must also visit the level on at most this share
# of its nights, or else the bad nights must be too many in a row for a visit.
RARE_SHARE = 0.1
UNLIKELY_VISIT = 0.01
# A machine can stay in a slow mode for days, so only the bad nights after these add to the proof.
SPELL_NIGHTS = 10
# They raised the suspicion, so they count for this share, and supply at most this share of a proof.
NIGHTS_SHARE = 0.5
# Repeats that gather weight at under this share of the pace that a proof needs are given up.
SLOWEST_PACE = 0.5

Judgement = Literal["persists", "gone", "again", "unclear"]


def suspicions(histories: Sequence[SeriesHistory]) -> list[Suspicion | None]:
    """Return, for each history, the shift that is worth measuring again tonight, or None."""
    found: list[Suspicion | None] = []
    all_changes = change_points([history.values for history in histories])
    for history, changes in zip(histories, all_changes, strict=True):
        shift = largest_shift(history, changes)
        if shift and _bad_night_weights(history, shift, shift.after).sum() >= SUSPECT_WEIGHT:
            found.append(shift)
        else:
            found.append(None)
    return found


def judge(history: SeriesHistory, suspicion: Suspicion, repeats: Sequence[float]) -> Judgement:
    """Return whether tonight's repeats bear a suspicion out, or "again" to ask for another."""
    values = np.array(repeats, dtype=np.float64)
    if len(values) == 0:
        return "again"
    if not np.isfinite(values).all():
        return "unclear"
    level = median(values)
    if _is_back(history, suspicion, level):
        return "gone"

    most_per_repeat = _most_weight_of_a_repeat(suspicion, level)
    weights = suspicion.noise.weights(values, suspicion.before, level)
    weight = weights.clip(max=most_per_repeat).sum()
    if weight < DISPROOF_WEIGHT:
        return "gone"
    if len(values) < FEWEST_REPEATS:
        return "again"

    night_weights = _bad_night_weights(history, suspicion, level)
    needed = _weight_needed(night_weights)
    if weight >= needed:
        if _could_be_a_visit(suspicion, level, night_weights):
            return "unclear"
        return "persists"

    repeats_left = MOST_REPEATS - len(values)
    is_within_reach = weight + repeats_left * most_per_repeat >= needed
    is_on_course = weight / len(values) >= SLOWEST_PACE * needed / MOST_REPEATS
    if repeats_left > 0 and is_within_reach and is_on_course:
        return "again"
    return "unclear"


def _is_back(history: SeriesHistory, suspicion: Suspicion, level: float) -> bool:
    """Return whether the repeats' level is near the old one, or on the other side of it."""
    noise, before = suspicion.noise, suspicion.before
    if (level > before) != (suspicion.after > before):
        return True
    if not differ(history, noise, before, level, SMALLEST_SIZE):
        return True
    size = abs(noise.distance(level, before))
    return size < CLEAR_SIZE and size < SMALLEST_SHARE_OF_SHIFT * suspicion.size


def _most_weight_of_a_repeat(suspicion: Suspicion, level: float) -> float:
    """Return a cap, since a short history may not have shown all its modes, least of all near."""
    size = abs(suspicion.noise.distance(level, suspicion.before))
    nights = len(suspicion.noise.residuals)
    return math.log(size * max(size, nights)) / 2


def _weight_needed(night_weights: Values) -> float:
    """Return the weight that the repeats must supply, given what the bad nights already do."""
    from_nights = NIGHTS_SHARE * float(night_weights[SPELL_NIGHTS:].sum())
    from_nights = min(max(from_nights, 0), NIGHTS_SHARE * PROOF_WEIGHT)
    return PROOF_WEIGHT - from_nights


def _could_be_a_visit(suspicion: Suspicion, level: float, night_weights: Values) -> bool:
    """Return whether the history is at this level often enough to explain the bad nights."""
    noise = suspicion.noise
    share = noise.share_near(noise.distance(level, suspicion.before))
    bad_nights = int(np.sum(night_weights > 0))
    return share > RARE_SHARE and share**bad_nights > UNLIKELY_VISIT


def _bad_night_weights(history: SeriesHistory, suspicion: Suspicion, level: float) -> Values:
    nights = history.values[suspicion.start :][-LEVEL_NIGHTS:]
    return suspicion.noise.weights(nights, suspicion.before, level)
