"""Whether more trials bear out a night that lay far from its level. See docs/method.md."""

import math
from typing import Literal

from scipy.special import stdtrit

from benchmark_ops.stats.baseline import CLEAR_SIZE
from benchmark_ops.stats.robust import Values

FEWEST_REPEATS = 3
_FEWEST_IN_ALL = 10  # with the level's own: fewer could each have fallen in one mode by chance
MOST_REPEATS = 64  # enough to show a slowdown in one trial of five
_TAIL = 0.005
_SIZE_TOLERANCE = 1 / 6  # of the shift, for its standard error
# Slow trials are new only if the earlier trials had at most this chance of missing them all.
_UNLIKELY = 0.01
# If it is still over this after a few repeats, more will not bring it down.
_LIKELY = 0.3
_FEW_REPEATS = 16
_REPEATS_FOR_A_RARE_ONE = 32  # a blip that comes again may be a slowdown of one trial in ten
_FEWEST_USUAL_TRIALS = 6

Outcome = Literal["steady", "intermittent", "gone", "again", "unclear"]


def outcome_of(shifts: Values, threshold: float, usual_trials: int, has_recurred: bool) -> Outcome:
    """Return what the trials show so far, or "again" to ask for more.

    `shifts` are their distances from the level, positive in the suspected direction. The level
    rests on `usual_trials`, none of which was as far out as `threshold`.
    """
    count = len(shifts)
    if not count:
        return "again"
    share_far = float((shifts >= threshold).mean())
    if not share_far:
        may_be_rare = has_recurred and usual_trials >= _FEWEST_USUAL_TRIALS
        return "again" if may_be_rare and count < _REPEATS_FOR_A_RARE_ONE else "gone"
    if count < FEWEST_REPEATS or (count + usual_trials < _FEWEST_IN_ALL and shifts.std()):
        return "again"

    mean, deviation = float(shifts.mean()), float(shifts.std(ddof=1))
    error = deviation / math.sqrt(count)
    # The level's own trials may have scattered as these do.
    error_of_both = deviation * math.sqrt(1 / count + 1 / max(usual_trials, 1))
    is_last = count >= MOST_REPEATS
    if mean >= threshold and mean >= CLEAR_SIZE * error_of_both and share_far == 1:
        return "steady"
    reach = error * float(stdtrit(count - 1, 1 - _TAIL))
    if mean + reach < threshold:
        return "gone"
    chance_unseen = (1 - share_far) ** usual_trials
    may_be_old = chance_unseen > _LIKELY or usual_trials < _FEWEST_USUAL_TRIALS
    if share_far < 1 and count >= _FEW_REPEATS and may_be_old:
        return "unclear"
    is_clear = mean >= threshold and mean > reach
    if is_clear and count >= _FEW_REPEATS and (is_last or error <= _SIZE_TOLERANCE * mean):
        return "intermittent" if chance_unseen <= _UNLIKELY and share_far < 1 else "unclear"
    return "unclear" if is_last else "again"
