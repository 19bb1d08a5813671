"""Compares a model, a Python benchmark or a command: by steps where it can, and else by trials."""

import dataclasses
import logging
import time

from benchmark_ops.measure.comparison.contest import Contest, in_random_order
from benchmark_ops.measure.comparison.turns import take_turns
from benchmark_ops.measure.contender import Contender
from benchmark_ops.measure.machine.hardware import memory_to_fill
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.processes.failures import CaseFailed, named
from benchmark_ops.measure.replication import own_failure
from benchmark_ops.measure.subjects import Observation

log = logging.getLogger(__name__)

_GPU_CONTEXT_BYTES = 1 << 30


def compare_subjects(contest: Contest, sides: list[Contender]) -> None:
    """`sides` are the baseline and the candidate. A failure of either is left in `contest`."""
    started = time.monotonic()
    try:
        for side in sides:
            with named(side.bench.name):
                side.subject.prepare(side.rig)
        # A whole trial of each comes first: it checks them, and shows what they report and need.
        first = _whole_trials(sides)
        _check_bounds(sides, first)
        pair = contest.read(first, _names(sides))
        contest.add(pair, contest.judged(), "trials", is_warmup=True)
        by_steps = all(map(_has_steps, sides, first)) and _fit_together(sides, first)
        _measure_pairs(contest, sides, contest.definitions.primary if by_steps else [], started)
    except (CaseFailed, OSError) as error:
        contest.failure = own_failure(error, sides[0].rig)
    contest.seconds = time.monotonic() - started


def _measure_pairs(
    contest: Contest, sides: list[Contender], by_steps: list[str], started: float
) -> None:
    """`by_steps` are the metrics that turns of a few steps give. Whole trials give the others."""
    renewed = told = time.monotonic()
    count = 0
    while open_metrics := contest.open_metrics():
        # A parent's memory layout and hash seed are a bias that its trials share, so the parents
        # are replaced as often as a third of the time allows.
        cost = sum(side.rig.worker.import_time + 0.05 for side in sides)
        if not sides[0].setting.benchmark.command and time.monotonic() - renewed > 2 * cost:
            sides = [dataclasses.replace(it, rig=it.bench.renewed(it.rig)) for it in sides]
            renewed = time.monotonic()
        if open_metrics[0] in by_steps:
            try:
                pair = take_turns(sides, contest.budget)
                contest.add(contest.read(pair, _names(sides)), by_steps, "steps")
            except CaseFailed as failure:
                if not failure.status.endswith("out_of_memory"):
                    raise
                by_steps = []
        else:
            if not set(open_metrics) <= set(contest.definitions.primary):
                for side in sides:
                    side.subject.restart()
            pair = contest.read(_whole_trials(sides), _names(sides))
            contest.add(pair, [name for name in contest.judged() if name not in by_steps], "trials")
        contest.seconds = time.monotonic() - started
        count += 1
        if time.monotonic() - told > 5:
            told = time.monotonic()
            log.info("  pair %d done", count)


def _names(sides: list[Contender]) -> list[str]:
    return [side.bench.name for side in sides]


def _whole_trials(sides: list[Contender]) -> list[Observation]:
    observations = {}
    for number in in_random_order():
        side = sides[number]
        with named(side.bench.name), side.around.around_trial():
            observations[number] = side.subject.run_trial(side.rig)
    return [observations[0], observations[1]]


def _check_bounds(sides: list[Contender], first: list[Observation]) -> None:
    """On the first trials, since only they have such metrics as `top1`."""
    for side, observation in zip(sides, first, strict=True):
        measurement = Measurement(side.setting.benchmark.metrics)
        measurement.add(observation)
        measurement.conclude()
        if measurement.failure:
            with named(side.bench.name):
                raise measurement.failure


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
