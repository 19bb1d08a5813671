"""A pair of trials that take turns of a few steps, while the other is stopped."""

import math
import os
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from benchmark_ops.measurement.paired_comparison import PairedComparison, in_random_order
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed, named
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.turn_taking import Turn, TurnTaker

_SPANS_IN_A_BUDGET = 20  # so that a short budget still has room for several pairs
_TURNS_ON_A_CORE = 8  # a move empties the caches, and may have to wait for the new core


@dataclass(frozen=True)
class _Side:
    name: str
    taker: TurnTaker

    @contextmanager
    def working(self) -> Iterator[TurnTaker]:
        with named(self.name), self.taker.trial.unpaused():
            yield self.taker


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
    """Return each side's speed, averaged as in a night's trial."""
    started, case, rules = time.monotonic(), comparison.case, sides[0].taker
    step_times = []
    for number in in_random_order():
        with sides[number].working() as taker:
            step_times.append(taker.warm_up(case))
    span = min(rules.span.seconds(max(step_times)), comparison.budget / _SPANS_IN_A_BUDGET)
    usual_steps = rules.turn_seconds / min(step_times)

    turns: list[list[Turn]] = [[], []]
    all_steps, elapsed = 0, [0.0, 0.0]
    while (
        len(turns[0]) < rules.fewest_turns or all_steps < rules.fewest_steps or max(elapsed) < span
    ):
        # Of varying length, or a stall in every Nth step could always be a turn's warm-up.
        steps = max(1, round(usual_steps * random.uniform(0.5, 1.5)))
        if len(turns[0]) % _TURNS_ON_A_CORE == 0:
            core = any_core()
        for number in in_random_order():
            with sides[number].working() as taker:
                turns[number].append(taker.turn(case, steps, core))
            elapsed[number] += turns[number][-1].elapsed
        all_steps += steps
    comparison.seconds += time.monotonic() - started
    times = _medians(*turns) if rules.uses_medians else [_means(own) for own in turns]
    return [sides[number].taker.observation(times[number]) for number in (0, 1)]


def any_core() -> int:
    return random.choice(list(os.sched_getaffinity(0)))


def _means(turns: list[Turn]) -> dict[str, float]:
    steps = [turn.steps for turn in turns]
    return {name: statistics.fmean(_times(turns, name), steps) for name in turns[0].times}


def _medians(baseline: list[Turn], candidate: list[Turn]) -> list[dict[str, float]]:
    """Return both sides' usual times. Their ratio is the median of the turns' own ratios."""
    old = {name: statistics.median(_times(baseline, name)) for name in baseline[0].times}
    new = {name: statistics.median(_times(candidate, name)) for name in candidate[0].times}
    for name in old.keys() & new.keys():
        gains = np.log(_times(candidate, name)) - np.log(_times(baseline, name))
        new[name] = old[name] * math.exp(np.median(gains))
    return [old, new]


def _times(turns: list[Turn], name: str) -> list[float]:
    return [turn.times[name] for turn in turns]
