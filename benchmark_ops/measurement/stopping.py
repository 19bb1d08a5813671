"""When one build has had enough trials. See docs/method.md."""

import math
import statistics

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.records import Stop
from benchmark_ops.stats.baseline import CLEAR_SIZE
from benchmark_ops.stats.intervals import is_tight, standard_error

FEWEST_TRIALS = 3  # whatever the budget, while only its own trials can give a value an interval
_LONG_TRIAL_SHARE = 1 / 3  # of the budget: one such trial is enough once the nights' noise is known
_UNKNOWN_NOISE = 0.05  # what the nights of a shared machine differ by
# With an error below this share of the nights' noise, the machine is the larger part of it.
_SHARE_OF_NOISE = 0.7
# Unless the suite gives a budget, pairing is the cheaper way to judge what is still noisy by then.
_SECONDS_WITHOUT_BUDGET = 0.5


def reason_to_stop(
    measurement: Measurement, benchmark: Benchmark, noise: float | None
) -> Stop | None:
    """`noise` is how far the case's nights scatter, if that is known."""
    if benchmark.trials:
        return "trials" if len(measurement.observations) >= benchmark.trials else None
    if benchmark.tolerance:
        return _within_tolerance(measurement, benchmark, benchmark.tolerance)
    return _sharp_enough(measurement, benchmark, noise)


def _within_tolerance(
    measurement: Measurement, benchmark: Benchmark, tolerance: float
) -> Stop | None:
    definitions = measurement.definitions
    if all(
        is_tight(measurement.values(name), definitions.specs[name], tolerance)
        for name in definitions.primary
    ):
        return "tolerance"
    has_fewest = len(measurement.observations) >= FEWEST_TRIALS
    return "budget" if has_fewest and _is_spent(measurement, benchmark, benchmark.budget) else None


def _sharp_enough(
    measurement: Measurement, benchmark: Benchmark, noise: float | None
) -> Stop | None:
    count = len(measurement.observations)
    if noise is None and count < FEWEST_TRIALS:
        return None
    if count == 1:
        is_long = measurement.trial_seconds >= _LONG_TRIAL_SHARE * benchmark.budget
        return "tolerance" if is_long else None
    useless_error = _UNKNOWN_NOISE if noise is None else _SHARE_OF_NOISE * noise
    primary = measurement.definitions.primary
    noisy = [name for name in primary if not _is_sharp(measurement, name, useless_error)]
    if not noisy:
        return "tolerance"
    if (
        benchmark.SHARES_TRIALS
        and count >= FEWEST_TRIALS
        and not all(_can_get_quiet(measurement, name, benchmark.MOST_TRIALS) for name in noisy)
    ):
        return "budget"
    has_budget = "budget" in benchmark.model_fields_set
    seconds = benchmark.budget if has_budget else _SECONDS_WITHOUT_BUDGET
    return "budget" if _is_spent(measurement, benchmark, seconds) else None


def _is_sharp(measurement: Measurement, name: str, useless_error: float) -> bool:
    """Return whether the error is too small to hide a change, or is lost in the nights' noise."""
    values = measurement.values(name)
    if len(values) < 2:  # only a first trial reports it
        return True
    mean = abs(statistics.fmean(values))
    smallest = measurement.definitions.specs[name].smallest_change(mean)
    return standard_error(values) <= max(smallest / CLEAR_SIZE, useless_error * mean)


def _can_get_quiet(measurement: Measurement, name: str, most_trials: int) -> bool:
    """Return whether the trials that are allowed could spare the series its pairing."""
    values = measurement.values(name)
    smallest = measurement.definitions.specs[name].smallest_change(abs(statistics.fmean(values)))
    return statistics.stdev(values) / math.sqrt(most_trials) <= smallest / CLEAR_SIZE


def _is_spent(measurement: Measurement, benchmark: Benchmark, seconds: float) -> bool:
    count = len(measurement.observations)
    return measurement.trial_seconds >= seconds or count >= benchmark.MOST_TRIALS
