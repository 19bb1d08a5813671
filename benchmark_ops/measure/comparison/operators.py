"""Compares operators. As when they are measured, one pair of trials goes round all of them."""

import logging
import statistics
import time
from contextlib import ExitStack

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.comparison.contest import Contest, in_random_order
from benchmark_ops.measure.operators import OperatorRounds, passes_in
from benchmark_ops.measure.processes.failures import CaseFailed, named
from benchmark_ops.measure.processes.trial import Trial
from benchmark_ops.measure.subjects import Observation
from benchmark_ops.metrics.standard import MAIN_TIME
from benchmark_ops.records import TrialSamples
from benchmark_ops.stats.ratios import from_calm_turns
from benchmark_ops.suite.schema import Benchmark

log = logging.getLogger(__name__)

_TURNS = 3
_MOST_PAIRS = 20  # each also costs two processes


def compare_operators(contests: list[Contest], benchmark: Benchmark, benches: list[Bench]) -> None:
    """For cases that share their processes. Raises `CaseFailed` if a build cannot start."""
    sides = [OperatorRounds(benchmark, bench.environment, contests[0].case) for bench in benches]
    if not all(benches[0].gpus[index].can_be_shared() for index in sides[0].gpus):
        raise CaseFailed("skipped", "the GPU takes one process at a time, and this needs two")
    with ExitStack() as opened:
        rigs = [
            opened.enter_context(bench.rig(side.parent, side.gpus))
            for bench, side in zip(benches, sides, strict=True)
        ]
        for pair in range(_MOST_PAIRS):
            if to_visit := [contest for contest in reversed(contests) if _is_open(contest, pair)]:
                log.info("  pair %d of %d operator cases", pair + 1, len(to_visit))
            while to_visit:
                with ExitStack() as running:
                    trials = [
                        running.enter_context(s.trial(r)) for s, r in zip(sides, rigs, strict=True)
                    ]
                    for trial in trials:
                        with trial.unpaused():
                            trial.ask()
                    # After a failure a process may be damaged, so the rest get new ones.
                    while to_visit and _visit(to_visit.pop(), sides, trials, benches):
                        pass


def _is_open(contest: Contest, pairs: int) -> bool:
    return not pairs or bool(contest.open_metrics())


def _visit(
    contest: Contest, sides: list[OperatorRounds], trials: list[Trial], benches: list[Bench]
) -> bool:
    started = time.monotonic()
    turns: list[dict[int, dict[str, list[float]]]] = [{} for _ in range(_TURNS)]
    for turn in turns:
        for number in in_random_order():
            try:
                with named(benches[number].name), trials[number].unpaused():
                    reply = sides[number].time(trials[number], contest.case, describe=False)
            except CaseFailed as failure:
                contest.failure = failure
                return failure.status == "skipped"
            turn[number] = passes_in(reply)
    names = [name for name in turns[0][0] if all(name in t[n] for t in turns for n in t)]
    both = {
        name: from_calm_turns(
            [(statistics.median(t[0][name]), statistics.median(t[1][name])) for t in turns]
        )
        for name in names
    }
    pair = [
        Observation(
            TrialSamples(values={name: both[name][side] for name in names}),
            dict.fromkeys(names, MAIN_TIME),
        )
        for side in (0, 1)
    ]
    contest.add(contest.read(pair, [bench.name for bench in benches]), names, "steps")
    contest.seconds += time.monotonic() - started
    return True
