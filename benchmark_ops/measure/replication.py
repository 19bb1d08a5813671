"""Repeats a case's trials until its numbers can be believed."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from benchmark_ops.errors import Unavailable
from benchmark_ops.measure.bounds import as_declared, broken_bounds
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.processes.trial import Rig
from benchmark_ops.measure.subjects import Observation, Subject
from benchmark_ops.records import Metric, Stop
from benchmark_ops.stats.intervals import is_tight, mean_interval
from benchmark_ops.storage.disks import check_room, says_no_room
from benchmark_ops.suite.schema import Benchmark

log = logging.getLogger(__name__)

FEWEST_TRIALS = 3  # whatever the budget, since a number with no interval cannot be judged
MOST_TRIALS = 1000  # counts as the end of the budget

Around = Callable[[], AbstractContextManager[None]]


@dataclass
class Measurement:
    observations: list[Observation] = field(default_factory=list)
    metrics: dict[str, Metric] = field(default_factory=dict)
    deciding: tuple[str, ...] = ()
    stopped_by: Stop | None = None
    failure: CaseFailed | None = None

    def values(self, name: str) -> list[float]:
        return [
            seen.samples.values[name] for seen in self.observations if name in seen.samples.values
        ]


def replicate(
    subject: Subject, benchmark: Benchmark, rig: Rig, around: Around = nullcontext
) -> Measurement:
    done = Measurement()
    try:
        subject.prepare(rig)
        _run_trials(subject, benchmark, rig, around, done)
    except (CaseFailed, OSError) as error:
        # The trials that happened to survive are no fair sample, so there are no numbers.
        done.failure = own_failure(error, rig)
        return done
    done.deciding = tuple(subject.deciding)
    conclude(done, subject.metrics, benchmark)
    return done


def own_failure(error: CaseFailed | OSError, rig: Rig) -> CaseFailed:
    """Raises what is no fault of the benchmark: a full disk, or another pod that has gone."""
    if isinstance(error, Unavailable):
        raise error
    if isinstance(error, OSError) and says_no_room(error):  # our own write, not the trial's
        raise Unavailable(f"{error.filename or rig.scratch.parent}: {error}") from None
    check_room(rig.scratch)
    return error if isinstance(error, CaseFailed) else CaseFailed("failed", str(error))


def conclude(done: Measurement, metrics: dict[str, Metric], benchmark: Benchmark) -> None:
    """Gives each metric its value across the trials, and fails the case for a bad one."""
    if missing := done.observations[-1].missing:
        causes = (f"metric {name!r}: {reason}" for name, reason in missing.items())
        done.failure = CaseFailed("failed", "; ".join(causes))
    for name, metric in metrics.items():
        metric = as_declared(benchmark, name, metric)
        if name in missing:
            done.metrics[name] = metric.model_copy(update={"reason": missing[name]})
        elif done.values(name) or metric.reason or metric.value is not None:
            done.metrics[name] = across_trials(metric, done.values(name))
    own = next((seen.broken_bounds for seen in done.observations if seen.broken_bounds), ())
    if not missing and (broken := own or broken_bounds(benchmark, done.metrics)):
        done.failure = CaseFailed("failed", "; ".join(broken))


def _run_trials(
    subject: Subject, benchmark: Benchmark, rig: Rig, around: Around, done: Measurement
) -> None:
    started = last_progress = time.monotonic()
    while not done.stopped_by:
        rig.output.write(f"[trial {len(done.observations) + 1}]\n".encode())
        with around():
            done.observations.append(subject.run_trial(rig))
        if done.observations[-1].missing:
            return
        now = time.monotonic()
        done.stopped_by = reason_to_stop(
            {name: subject.metrics[name] for name in subject.deciding},
            benchmark,
            done,
            now - started,
        )
        if now - last_progress > 2:
            last_progress = now
            log.info("  trial %d done", len(done.observations))


def reason_to_stop(
    deciding: dict[str, Metric], benchmark: Benchmark, done: Measurement, seconds: float
) -> Stop | None:
    count = len(done.observations)
    if benchmark.trials:
        return "trials" if count >= benchmark.trials else None
    if all(
        is_tight(done.values(name), metric.better, benchmark.tolerance)
        for name, metric in deciding.items()
    ):
        return "tolerance"
    is_spent = seconds >= benchmark.budget or count >= MOST_TRIALS
    return "budget" if is_spent and count >= FEWEST_TRIALS else None


def across_trials(metric: Metric, values: list[float]) -> Metric:
    if not values:
        return metric
    if len(values) == 1:
        return metric.model_copy(update={"value": values[0], "reason": "one trial has no interval"})
    return metric.model_copy(
        update=mean_interval(values, metric.better)._asdict() | {"reason": None}
    )
