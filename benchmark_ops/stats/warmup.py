"""Where warm-up ends in a trial's step times. See docs/method.md."""

from collections.abc import Sequence

import numpy as np

FEWEST_STEADY_STEPS = 4  # two halves, each with a spread
# A cut must leave at most this share of the mean's variance. A smaller gain is chance, and taking
# it would trim ordinary slow steps.
MOST_VARIANCE_LEFT = 0.5
# Steps still get faster only if the gain is large enough to matter, and too large for chance.
SMALLEST_GAIN = 0.02
STANDARD_ERRORS = 3


def warmup_length(times: Sequence[float]) -> int:
    """Return how many steps to drop: the first, and those after it that are slower than the rest.

    This is the marginal standard error rule (MSER): cut where the mean of the rest is best known.
    """
    rest = np.asarray(times[1:])
    if len(rest) <= FEWEST_STEADY_STEPS:
        return 1
    centred = rest - np.median(rest)
    # Each array has an entry for each cut, about the steps that it would leave.
    counts = np.arange(len(rest), 0, -1)
    means = np.cumsum(centred[::-1])[::-1] / counts
    variances = np.cumsum(centred[::-1] ** 2)[::-1] / counts - means**2
    drops_slower_steps = means <= means[0]
    variances_of_mean = np.where(drops_slower_steps, variances / counts, np.inf)

    latest_cut = min(len(rest) // 2, len(rest) - FEWEST_STEADY_STEPS)
    cut = int(np.argmin(variances_of_mean[: latest_cut + 1]))
    if variances_of_mean[cut] < MOST_VARIANCE_LEFT * variances_of_mean[0]:
        return 1 + cut
    return 1


def is_steady(times: Sequence[float]) -> bool:
    """Return whether steps have stopped getting faster: the first half is not clearly slower."""
    if len(times) < FEWEST_STEADY_STEPS:
        return False
    early, late = np.array_split(np.asarray(times), 2)
    gain = early.mean() - late.mean()
    # The later steps give the noise, since warm-up would inflate the spread of the earlier ones.
    standard_error = late.std(ddof=1) * np.sqrt(1 / len(early) + 1 / len(late))
    return bool(gain <= max(SMALLEST_GAIN * late.mean(), STANDARD_ERRORS * standard_error))
