"""Where a series now is after a confirmed shift, and how well that is known."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmark_ops.stats.night_noise import Noise
from benchmark_ops.stats.robust import Values, median, redundancy
from benchmark_ops.stats.series_history import LATEST_NIGHTS, SeriesHistory, Suspicion

UPPER_QUANTILE = 0.975  # of a 95% interval
# Spikes further out than this many times the noise do not move a median, nor widen its interval.
FARTHEST_RESIDUAL = 3
# The standard deviation of normal values, in median absolute deviations.
DEVIATION_PER_MAD = 1.48
# This share of the variance is taken to belong to the night, which no repeat averages away.
NIGHTS_VARIANCE_SHARE = 0.5
# A median varies more than a mean does, by up to this much.
MEDIAN_VARIANCE_FACTOR = math.pi / 2


class Shift(NamedTuple):
    before: float
    after: float
    low: float  # a 95% interval of `after`, widened by the uncertainty of `before`
    high: float


def shift_of(history: SeriesHistory, suspicion: Suspicion, repeats: Sequence[float]) -> Shift:
    """Return the old level, and the new one with its interval."""
    noise = suspicion.noise
    nights = history.values[suspicion.start :][-LATEST_NIGHTS:]
    measured = np.append(nights, [value for value in repeats if math.isfinite(value)])
    after = median(measured)

    # How many independent runs each level is worth.
    nights_per_run = redundancy(noise.residuals)
    tonights_runs = (1 + len(repeats)) / (1 + NIGHTS_VARIANCE_SHARE * len(repeats))
    new_runs = (len(nights) - 1) / nights_per_run + tonights_runs
    old_runs = suspicion.baseline_runs / nights_per_run

    variance = _variance_of_a_run(noise, measured, after) * (1 / new_runs + 1 / old_runs)
    students_t = float(stdtrit(len(noise.residuals) - 1, UPPER_QUANTILE))
    reach = students_t * math.sqrt(variance * MEDIAN_VARIANCE_FACTOR)
    return Shift(suspicion.before, after, noise.moved(after, -reach), noise.moved(after, reach))


def _variance_of_a_run(noise: Noise, measured: Values, level: float) -> float:
    """Return the old level's variance pooled with the new one's, in units of the noise."""
    old_spread = float(noise.residuals.clip(-FARTHEST_RESIDUAL, FARTHEST_RESIDUAL).std(ddof=1))
    new_spread = DEVIATION_PER_MAD * median(np.abs(noise.distances(measured, level)))
    weights = (LATEST_NIGHTS, len(measured) - 1)
    return float(np.average([old_spread**2, new_spread**2], weights=weights))
