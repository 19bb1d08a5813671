"""A pair of trials that take turns of a few steps, while the other is stopped."""

import math
import os
import random
import statistics
from contextlib import ExitStack
from dataclasses import dataclass

from benchmark_ops.measure.comparison.contest import in_random_order
from benchmark_ops.measure.contender import Contender
from benchmark_ops.measure.processes.failures import named
from benchmark_ops.measure.processes.trial import Trial
from benchmark_ops.measure.stepping import span_of, step_until_steady
from benchmark_ops.measure.subjects import Observation, Stepper
from benchmark_ops.worker.channel import Message

_TURN_SECONDS = 0.02  # shorter than the machine stays at one speed, and longer than a switch takes
_FEWEST_TURNS = 8
_SPANS_IN_A_BUDGET = 20  # so that a short budget still has room for several pairs


@dataclass
class _Stepping:
    """One side's trial, and the steps that it has taken in its turns."""

    side: Contender
    trial: Trial
    usual_step: float
    steps: int = 0
    total_time: float = 0  # of those steps
    elapsed: float = 0

    def take_turn(self, count: int, core: int) -> None:
        # The first of several short steps finds the caches filled by the other side.
        warmup = int(self.usual_step < _TURN_SECONDS)
        request = {"do": "turn", "warmup": warmup, "count": count, "core": core}
        with named(self.side.bench.name), self.trial.unpaused():
            turn = self.trial.ask(request)
        # A GPU goes on with its work while the thread that waits for it has no core.
        own_share = 1 if self.side.subject.gpus else _own_share(turn)
        self.steps += count
        self.total_time += count * turn["step_time"] * own_share
        self.elapsed += turn["elapsed"]


def take_turns(sides: list[Contender], budget: float) -> list[Observation]:
    """Return each side's speed: the mean of all its steps, as in a night's trial."""
    benchmark = sides[0].setting.benchmark
    span = min(span_of(benchmark.budget), budget / _SPANS_IN_A_BUDGET)
    with ExitStack() as running:
        started = {side: _warm_up(sides[side], span, running) for side in in_random_order()}
        pair = [started[0], started[1]]
        usual_count = math.ceil(_TURN_SECONDS / min(side.usual_step for side in pair))
        cores = sorted(os.sched_getaffinity(0))
        turns = 0
        while (
            turns < _FEWEST_TURNS
            or max(side.elapsed for side in pair) < span
            or pair[0].steps < (benchmark.steps or 0)
        ):
            # Of varying length, or a stall in every Nth step could always be a turn's warm-up.
            count = random.randint(math.ceil(usual_count / 2), usual_count * 3 // 2 + 1)
            core = random.choice(cores)
            for side in in_random_order():
                pair[side].take_turn(count, core)
            turns += 1
    return [_stepper(it.side).speeds(it.total_time / it.steps) for it in pair]


def _warm_up(side: Contender, span: float, running: ExitStack) -> _Stepping:
    with named(side.bench.name):
        trial = running.enter_context(_stepper(side).ready_trial(side.rig))
        with trial.unpaused():
            steps = step_until_steady(trial, side.rig.monitor, span / 10)
    return _Stepping(side, trial, statistics.median(steps.steady))


def _stepper(side: Contender) -> Stepper:
    assert isinstance(side.subject, Stepper)
    return side.subject


def _own_share(turn: Message) -> float:
    """Return the share of a turn that was not spent waiting for a core that others had."""
    # Threads that wait for each other's cores are the benchmark's own doing.
    least = min(turn["elapsed"], turn["cpu_time"] / len(os.sched_getaffinity(0)))
    return float(max(turn["elapsed"] - turn["queued"], least) / turn["elapsed"])
