"""Repeats a batch's trials until its numbers can be believed."""

import logging
import time
from collections.abc import Iterator

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.records import Case, Stop
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.runner import Outcome, Runner
from benchmark_ops.stats.intervals import is_tight

log = logging.getLogger(__name__)

FEWEST_TRIALS = 3  # whatever the budget, since a number with no interval cannot be judged
_PROGRESS_SECONDS = 2


def replicate(
    benchmark: Benchmark, runner: Runner, cases: list[Case]
) -> Iterator[tuple[Case, Measurement]]:
    """Yield each case once it is finished, and never while a trial runs."""
    measurements = {
        case.id: Measurement(benchmark.metrics, benchmark.smallest_change) for case in cases
    }
    pending = cases
    trials, last_progress = 0, time.monotonic()
    while pending:
        try:
            if not trials:
                _prepare(runner, list(measurements.values()))
            for outcome in runner.trial(pending):
                _add(outcome, measurements[outcome.case.id], benchmark, runner)
        except Exception as error:
            failure = runner.own_failure(error)
            for case in pending:
                if not measurements[case.id].is_finished:
                    measurements[case.id].failure = failure
        trials += 1
        for case in pending:
            if measurements[case.id].is_finished:
                yield case, measurements[case.id]
        pending = [case for case in pending if not measurements[case.id].is_finished]
        if pending and time.monotonic() - last_progress > _PROGRESS_SECONDS:
            last_progress = time.monotonic()
            left = f", and {len(pending)} cases need more" if len(pending) > 1 else ""
            log.info("  trial %d done%s", trials, left)


def _prepare(runner: Runner, measurements: list[Measurement]) -> None:
    started = time.monotonic()
    try:
        runner.prepare()
    finally:
        for measurement in measurements:
            measurement.preparation_seconds = (time.monotonic() - started) / len(measurements)


def _add(outcome: Outcome, measurement: Measurement, benchmark: Benchmark, runner: Runner) -> None:
    measurement.trial_seconds += outcome.seconds
    if isinstance(outcome.observed, CaseFailed):
        # The trials that happened to survive are no fair sample, so there are no numbers.
        measurement.failure = outcome.observed
        return
    measurement.add(outcome.observed)
    if measurement.observations[-1].missing:
        measurement.conclude()
        return
    measurement.stopped_by = _reason_to_stop(measurement, benchmark)
    if measurement.stopped_by:
        measurement.conclude(runner.pooled_metrics(outcome.case))


def _reason_to_stop(measurement: Measurement, benchmark: Benchmark) -> Stop | None:
    count = len(measurement.observations)
    if benchmark.trials:
        return "trials" if count >= benchmark.trials else None
    definitions = measurement.definitions
    if all(
        is_tight(measurement.values(name), definitions.specs[name], benchmark.tolerance or 0.02)
        for name in definitions.primary
    ):
        return "tolerance"
    is_spent = measurement.trial_seconds >= benchmark.budget or count >= benchmark.MOST_TRIALS
    return "budget" if is_spent and count >= FEWEST_TRIALS else None
