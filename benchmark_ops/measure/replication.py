"""Repeats a case's trials until its numbers can be believed."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from benchmark_ops.errors import Unavailable
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.processes.trial import Rig
from benchmark_ops.measure.subjects import Subject
from benchmark_ops.records import Stop
from benchmark_ops.stats.intervals import is_tight
from benchmark_ops.storage.disks import check_room, says_no_room
from benchmark_ops.suite.schema import Benchmark

log = logging.getLogger(__name__)

FEWEST_TRIALS = 3  # whatever the budget, since a number with no interval cannot be judged
MOST_TRIALS = 1000  # counts as the end of the budget

Around = Callable[[], AbstractContextManager[None]]


def replicate(
    subject: Subject, benchmark: Benchmark, rig: Rig, around: Around = nullcontext
) -> Measurement:
    done = Measurement(benchmark.metrics)
    try:
        subject.prepare(rig)
        _run_trials(subject, benchmark, rig, around, done)
    except (CaseFailed, OSError) as error:
        # The trials that happened to survive are no fair sample, so there are no numbers.
        done.failure = own_failure(error, rig)
        return done
    done.conclude()
    return done


def own_failure(error: CaseFailed | OSError, rig: Rig) -> CaseFailed:
    """Raises what is no fault of the benchmark: a full disk, or another pod that has gone."""
    if isinstance(error, Unavailable):
        raise error
    if isinstance(error, OSError) and says_no_room(error):  # our own write, not the trial's
        raise Unavailable(f"{error.filename or rig.scratch.parent}: {error}") from None
    check_room(rig.scratch)
    return error if isinstance(error, CaseFailed) else CaseFailed("failed", str(error))


def _run_trials(
    subject: Subject, benchmark: Benchmark, rig: Rig, around: Around, done: Measurement
) -> None:
    started = last_progress = time.monotonic()
    while not done.stopped_by:
        rig.output.write(f"[trial {len(done.observations) + 1}]\n".encode())
        with around():
            done.add(subject.run_trial(rig))
        if done.observations[-1].missing:
            return
        now = time.monotonic()
        done.stopped_by = reason_to_stop(done, benchmark, now - started)
        if now - last_progress > 2:
            last_progress = now
            log.info("  trial %d done", len(done.observations))


def reason_to_stop(done: Measurement, benchmark: Benchmark, seconds: float) -> Stop | None:
    count = len(done.observations)
    if benchmark.trials:
        return "trials" if count >= benchmark.trials else None
    if all(
        is_tight(done.values(name), done.definitions.specs[name], benchmark.tolerance)
        for name in done.definitions.primary
    ):
        return "tolerance"
    is_spent = seconds >= benchmark.budget or count >= MOST_TRIALS
    return "budget" if is_spent and count >= FEWEST_TRIALS else None
