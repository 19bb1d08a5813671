"""A pair of trials that take turns of a few steps, while the other is stopped."""

import math
import os
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from benchmark_ops.measurement.paired_comparison import PairedComparison, in_random_order
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed, named
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.turn_taking import TURN_SECONDS, Turn, TurnTaker

_SPANS_IN_A_BUDGET = 20  # so that a short budget still has room for several pairs


@dataclass(frozen=True)
class _Side:
    name: str
    taker: TurnTaker

    @contextmanager
    def working(self) -> Iterator[TurnTaker]:
        with named(self.name), self.taker.trial.unpaused():
            yield self.taker


@dataclass
class _Totals:
    """What one side's turns add up to."""

    seconds: dict[str, float] = field(default_factory=dict)  # by metric
    steps: Counter[str] = field(default_factory=Counter)
    elapsed: float = 0

    def add(self, turn: Turn) -> None:
        self.elapsed += turn.elapsed
        for name, step_time in turn.times.items():
            self.seconds[name] = self.seconds.get(name, 0) + step_time * turn.steps
            self.steps[name] += turn.steps

    def mean_times(self) -> dict[str, float]:
        return {name: seconds / self.steps[name] for name, seconds in self.seconds.items()}


def pairs_by_turns(
    runners: list[Runner], comparisons: list[PairedComparison]
) -> Iterator[tuple[PairedComparison, list[Observation] | CaseFailed]]:
    """Yield one more pair for each comparison, or why there is none."""
    waiting = comparisons[::-1]
    while waiting:
        try:
            with ExitStack() as running:
                sides = {number: _start(runners[number], running) for number in in_random_order()}
                while waiting:
                    pair = _take_turns([sides[0], sides[1]], waiting[-1])
                    yield waiting.pop(), pair
        except CaseFailed as failure:  # a process may be damaged, so the rest get new ones
            yield waiting.pop(), failure


def _start(runner: Runner, running: ExitStack) -> _Side:
    with named(runner.name):
        taker = running.enter_context(runner.turn_taker())
    taker.trial.pause()
    return _Side(runner.name, taker)


def _take_turns(sides: list[_Side], comparison: PairedComparison) -> list[Observation]:
    """Return each side's speed: the mean of all its steps, as in a night's trial."""
    started, case, rules = time.monotonic(), comparison.case, sides[0].taker
    span = min(rules.span, comparison.budget / _SPANS_IN_A_BUDGET)
    step_times = []
    for number in in_random_order():
        with sides[number].working() as taker:
            step_times.append(taker.warm_up(case, span))
    usual_steps = math.ceil(TURN_SECONDS / min(step_times))
    cores = sorted(os.sched_getaffinity(0))

    totals = [_Totals(), _Totals()]
    turns = all_steps = 0
    while (
        turns < rules.fewest_turns
        or all_steps < rules.fewest_steps
        or max(side.elapsed for side in totals) < span
    ):
        # Of varying length, or a stall in every Nth step could always be a turn's warm-up.
        steps = random.randint(math.ceil(usual_steps / 2), usual_steps * 3 // 2 + 1)
        core = random.choice(cores)
        for number in in_random_order():
            with sides[number].working() as taker:
                totals[number].add(taker.turn(case, steps, core))
        turns += 1
        all_steps += steps
    comparison.seconds += time.monotonic() - started
    return [sides[number].taker.observation(totals[number].mean_times()) for number in (0, 1)]
