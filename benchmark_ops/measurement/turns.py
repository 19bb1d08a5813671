"""A pair of trials that take turns of a few steps, while the other is stopped."""

import math
import os
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from benchmark_ops.measurement.paired_comparison import PairedComparison, in_random_order
from benchmark_ops.records import Case
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed, named
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.turn_taking import Turn, TurnTaker

_SPANS_IN_A_BUDGET = 20  # so that a short budget still has room for several pairs
_SPAN_RANGE = (0.8, 1.2)  # so that pairs end at different places between periodic stalls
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
                    pair = _pair([sides[0], sides[1]], waiting[-1])
                    yield waiting.pop(), pair
        except CaseFailed as failure:  # a process may be damaged, so the rest get new ones
            yield waiting.pop(), failure


def _start(runner: Runner, running: ExitStack) -> _Side:
    with named(runner.name):
        taker = running.enter_context(runner.turn_taker())
    taker.trial.pause()
    return _Side(runner.name, taker)


def _pair(sides: list[_Side], comparison: PairedComparison) -> list[Observation]:
    """Return each side's speeds, averaged as in a night's trial."""
    started, rules = time.monotonic(), sides[0].taker
    times: list[dict[str, float]] = [{}, {}]
    for metric in rules.metrics:
        step_times = _warm_up(sides, comparison.case, metric)
        if len(step_times) < len(sides):
            continue
        turns = _take_turns(sides, step_times, comparison.budget / _SPANS_IN_A_BUDGET)
        averages = _medians(*turns) if rules.uses_medians else map(_mean, turns)
        times[0][metric], times[1][metric] = averages
    observations = []
    for side, own in zip(sides, times, strict=True):
        with side.working() as taker:
            observations.append(taker.observation(own))
    comparison.seconds += time.monotonic() - started
    return observations


def _warm_up(sides: list[_Side], case: Case, metric: str) -> list[float]:
    """Return the usual time of a step, for each side that has the metric."""
    step_times = []
    for number in in_random_order():
        with sides[number].working() as taker:
            if step_time := taker.warm_up(case, metric):
                step_times.append(step_time)
    return step_times


def _take_turns(sides: list[_Side], step_times: list[float], longest: float) -> list[list[Turn]]:
    rules = sides[0].taker
    longest = min(longest, rules.span.longest)
    # Counted beforehand, since a pair that ended by the clock would tend to end just after a stall.
    span = rules.span.seconds(max(step_times)) * random.uniform(*_SPAN_RANGE)
    wanted_steps = span / max(step_times)
    usual_steps = rules.turn_seconds / min(step_times)
    turns: list[list[Turn]] = [[], []]
    all_steps, elapsed = 0, [0.0, 0.0]
    while (
        len(turns[0]) < rules.fewest_turns
        or all_steps < rules.fewest_steps
        or (all_steps < wanted_steps and max(elapsed) < longest)
    ):
        # Of varying length, or a stall in every Nth step could always be a turn's warm-up.
        steps = max(1, round(usual_steps * random.uniform(0.5, 1.5)))
        if len(turns[0]) % _TURNS_ON_A_CORE == 0:
            # In between they alternate, since a side that went twice would find its caches warm.
            core, order = any_core(), in_random_order()
        for number in order:
            with sides[number].working() as taker:
                turn = taker.turn(steps, core)
            turns[number].append(turn)
            elapsed[number] += turn.elapsed
        all_steps += steps
    return turns


def any_core() -> int:
    return random.choice(list(os.sched_getaffinity(0)))


def _mean(turns: list[Turn]) -> float:
    return statistics.fmean([turn.step_time for turn in turns], [turn.steps for turn in turns])


def _medians(baseline: list[Turn], candidate: list[Turn]) -> tuple[float, float]:
    """Return both sides' usual times. Their ratio is the median of the turns' own ratios."""
    usual = statistics.median(turn.step_time for turn in baseline)
    gains = [
        math.log(new.step_time / old.step_time)
        for old, new in zip(baseline, candidate, strict=True)
    ]
    return usual, usual * math.exp(statistics.median(gains))
