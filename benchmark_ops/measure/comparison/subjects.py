"""Compares a model, a Python benchmark or a command: by steps where it can, and else by trials."""

import dataclasses
import logging
import math
import statistics
import time
from contextlib import ExitStack

from benchmark_ops.measure.comparison.contest import MARGIN, Contest, Values, in_random_order
from benchmark_ops.measure.contender import Contender
from benchmark_ops.measure.machine.hardware import memory_to_fill
from benchmark_ops.measure.processes.failures import CaseFailed, named
from benchmark_ops.measure.processes.trial import Trial
from benchmark_ops.measure.replication import Measurement, conclude, own_failure
from benchmark_ops.measure.stepping import step_until_steady
from benchmark_ops.measure.subjects import Observation, Stepper
from benchmark_ops.stats.ratios import from_turns

log = logging.getLogger(__name__)

_TURN_SECONDS = 0.02
_FEWEST_TURNS = 8
_GPU_CONTEXT_BYTES = 1 << 30


def compare_subjects(contest: Contest, sides: list[Contender]) -> None:
    """`sides` are the baseline and the candidate. A failure of either is left in `contest`."""
    started = time.monotonic()
    try:
        for side in sides:
            with named(side.bench.name):
                side.subject.prepare(side.rig)
        # A whole trial of each comes first: it checks them, and shows what they report and need.
        first = _whole_trials(sides, is_first=True)
        contest.metrics = sides[0].subject.metrics | sides[1].subject.metrics
        deciding = (name for side in sides for name in side.subject.deciding)
        contest.margins = contest.margins or dict.fromkeys(deciding, MARGIN)
        contest.by_steps = all(map(_has_steps, sides, first)) and _fit_together(sides, first)
        contest.by_steps &= contest.margins.keys() <= {"throughput", "step_time"}
        _take_turns(contest, sides, started)
    except (CaseFailed, OSError) as error:
        contest.failure = own_failure(error, sides[0].rig)
    contest.seconds = time.monotonic() - started


def _take_turns(contest: Contest, sides: list[Contender], started: float) -> None:
    renewed = told = time.monotonic()
    while not contest.is_over():
        # A parent's memory layout and hash seed are a bias that its trials share, so the parents
        # are replaced as often as a third of the time allows.
        cost = sum(side.rig.worker.import_time + 0.05 for side in sides)
        if not sides[0].setting.benchmark.command and time.monotonic() - renewed > 2 * cost:
            sides = [dataclasses.replace(it, rig=it.bench.renewed(it.rig)) for it in sides]
            renewed = time.monotonic()
        try:
            contest.pairs.append(
                _by_steps(sides, contest.budget) if contest.by_steps else _by_trials(sides)
            )
        except CaseFailed as failure:
            if not (contest.by_steps and failure.status.endswith("out_of_memory")):
                raise
            contest.by_steps, contest.pairs = False, []
        contest.seconds = time.monotonic() - started
        if time.monotonic() - told > 5:
            told = time.monotonic()
            log.info("  pair %d done", len(contest.pairs))


def _whole_trials(sides: list[Contender], is_first: bool = False) -> list[Observation]:
    """Bounds are checked on the first, since only it has such metrics as `top1`."""
    seen = {}
    for number in in_random_order():
        side = sides[number]
        with named(side.bench.name), side.around.around_trial():
            seen[number] = side.subject.run_trial(side.rig)
            done = Measurement([seen[number]])
            conclude(done, side.subject.metrics, side.setting.benchmark)
            if done.failure and (is_first or seen[number].missing):
                raise done.failure
    return [seen[0], seen[1]]


def _by_trials(sides: list[Contender]) -> tuple[Values, Values]:
    baseline, candidate = _whole_trials(sides)
    return baseline.samples.values, candidate.samples.values


def _has_steps(side: Contender, first: Observation) -> bool:
    """Loaders deliver in bursts, and hooks and ranks belong to a whole trial."""
    setting, benchmark = side.setting, side.setting.benchmark
    is_whole = setting.dataset or benchmark.before or benchmark.after or benchmark.monitors
    return bool(first.samples.step_times) and not is_whole and setting.placement.ranks == 1


def _fit_together(sides: list[Contender], first: list[Observation]) -> bool:
    """With room to spare: short of memory, cuDNN quietly picks slower algorithms."""
    host, gpu = (
        sum(seen.samples.values.get(name, 0) for seen in first)
        for name in ("peak_memory", "peak_gpu_memory")
    )
    cards = [sides[0].bench.gpus[index] for index in sides[0].subject.gpus]
    return host < memory_to_fill(sides[0].setting.benchmark.resources.memory) and all(
        card.can_be_shared() and 2 * (gpu + _GPU_CONTEXT_BYTES) < (card.capacity() or 0)
        for card in cards
    )


def _by_steps(sides: list[Contender], budget: float) -> tuple[Values, Values]:
    subjects = [side.subject for side in sides if isinstance(side.subject, Stepper)]
    span = min(1.0, budget / 15)
    trials: dict[int, Trial] = {}
    step_times = {}
    with ExitStack() as running:
        for number in in_random_order():
            rig = sides[number].rig
            with named(sides[number].bench.name):
                trials[number] = running.enter_context(subjects[number].ready_trial(rig))
                with trials[number].unpaused():
                    warm = step_until_steady(trials[number], rig.monitor, span / 10)
            step_times[number] = statistics.median(warm.steady)
        count = math.ceil(_TURN_SECONDS / min(step_times.values()))
        turns: list[tuple[float, float]] = []
        end = time.monotonic() + span
        while len(turns) < _FEWEST_TURNS or time.monotonic() < end:
            took = {}
            for number in in_random_order():
                # The first of several steps finds the caches filled by the other side.
                is_short = step_times[number] < _TURN_SECONDS
                with named(sides[number].bench.name), trials[number].unpaused():
                    reply = trials[number].ask({"do": "steps", "count": count + is_short})
                took[number] = statistics.fmean(reply["times"][is_short:]) / reply.get("calls", 1)
            turns.append((took[0], took[1]))
    baseline, candidate = from_turns(turns)
    return subjects[0].speeds(baseline), subjects[1].speeds(candidate)
