"""The runner of a kind whose worker takes steps when it is told to."""

import os
import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from benchmark_ops.records import Case
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.stepping import span_of, step_until_steady
from benchmark_ops.runtime.turn_taking import TURN_SECONDS, Turn, TurnTaker
from benchmark_ops.worker.channel import Message

_WARMUP_SHARE = 0.1  # of a trial's span; warm-up goes on for longer while steps still get faster


class SteppingRunner(Runner):
    """With `ready_trial` and `speeds`, two builds can take turns of a few steps."""

    fewest_steps = 0

    def ready_trial(self) -> AbstractContextManager[Trial]:
        """Return a trial of one process that is ready for its first step."""
        raise NotImplementedError

    def speeds(self, step_time: float) -> Observation:
        """Return the primary metrics that follow from a step's time."""
        raise NotImplementedError

    def can_take_turns(self, first: Observation) -> bool:
        """Loaders deliver in bursts, and hooks and ranks belong to a whole trial."""
        setup, benchmark = self.setup, self.setup.benchmark
        is_whole = setup.dataset or benchmark.before or benchmark.after or benchmark.monitors
        return bool(first.samples.step_times) and not is_whole and setup.placement.ranks == 1

    @contextmanager
    def turn_taker(self) -> Iterator[TurnTaker]:
        with self.ready_trial() as trial:
            yield _SteppedTurns(self, trial)


class _SteppedTurns:
    fewest_turns = 8

    def __init__(self, runner: SteppingRunner, trial: Trial) -> None:
        self._runner, self.trial = runner, trial
        self.fewest_steps = runner.fewest_steps
        self.span = span_of(runner.setup.benchmark.budget)
        self._warmup_steps = 0

    def warm_up(self, case: Case, span: float) -> float:
        steps = step_until_steady(self.trial, self._runner.context.monitor, span * _WARMUP_SHARE)
        usual = statistics.median(steps.steady)
        # The first of several short steps finds the caches filled by the other side.
        self._warmup_steps = int(usual < TURN_SECONDS)
        return usual

    def turn(self, case: Case, steps: int, core: int) -> Turn:
        request = {"do": "turn", "warmup": self._warmup_steps, "count": steps, "core": core}
        reply = self.trial.ask(request)
        step_time = reply["step_time"]
        # A GPU goes on with its work while the thread that waits for it has no core.
        if not self._runner.gpus:
            step_time *= _own_share(reply)
        return Turn({"step_time": step_time}, steps, reply["elapsed"])

    def observation(self, times: dict[str, float]) -> Observation:
        return self._runner.speeds(times["step_time"])


def _own_share(turn: Message) -> float:
    """Return the share of a turn that was not spent waiting for a core that others had."""
    # Threads that wait for each other's cores are the benchmark's own doing.
    least = min(turn["elapsed"], turn["cpu_time"] / len(os.sched_getaffinity(0)))
    return float(max(turn["elapsed"] - turn["queued"], least) / turn["elapsed"])
