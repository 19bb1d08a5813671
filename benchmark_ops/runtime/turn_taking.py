"""One side of a pair that takes short turns, while the other side is stopped."""

import os
import statistics
from collections.abc import Callable
from typing import NamedTuple, Protocol

from benchmark_ops.records import Case
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.stepping import span_of, step_until_steady
from benchmark_ops.worker.channel import Message

TURN_SECONDS = 0.02  # shorter than the machine stays at one speed, and longer than a switch takes
_WARMUP_SHARE = 0.1  # of a trial's span; warm-up goes on for longer while steps still get faster


class Turn(NamedTuple):
    times: dict[str, float]  # the seconds of one step, by metric
    steps: int
    elapsed: float


class TurnTaker(Protocol):
    trial: Trial
    # A pair ends once it has this many turns and steps, and a side has worked for this long.
    fewest_turns: int
    fewest_steps: int
    span: float

    def warm_up(self, case: Case, span: float) -> float:
        """Return the usual time of a step."""

    def turn(self, case: Case, steps: int, core: int) -> Turn: ...

    def observation(self, times: dict[str, float]) -> Observation:
        """Return the primary metrics that follow from the mean of the turns' times."""


class SteppedTurns:
    """The turns of a trial whose worker takes steps when it is told to."""

    fewest_turns = 8

    def __init__(
        self,
        trial: Trial,
        monitor: Monitor,
        speeds: Callable[[float], Observation],
        budget: float,
        fewest_steps: int | None,
        uses_gpu: bool,
    ) -> None:
        self.trial, self.fewest_steps, self.span = trial, fewest_steps or 0, span_of(budget)
        self._monitor, self._speeds, self._uses_gpu = monitor, speeds, uses_gpu
        self._warmup_steps = 0

    def warm_up(self, case: Case, span: float) -> float:
        steps = step_until_steady(self.trial, self._monitor, span * _WARMUP_SHARE)
        usual = statistics.median(steps.steady)
        # The first of several short steps finds the caches filled by the other side.
        self._warmup_steps = int(usual < TURN_SECONDS)
        return usual

    def turn(self, case: Case, steps: int, core: int) -> Turn:
        request = {"do": "turn", "warmup": self._warmup_steps, "count": steps, "core": core}
        reply = self.trial.ask(request)
        step_time = reply["step_time"]
        # A GPU goes on with its work while the thread that waits for it has no core.
        if not self._uses_gpu:
            step_time *= _own_share(reply)
        return Turn({"step_time": step_time}, steps, reply["elapsed"])

    def observation(self, times: dict[str, float]) -> Observation:
        return self._speeds(times["step_time"])


def has_bare_steps(setup: CaseSetup, first: Observation) -> bool:
    """Loaders deliver in bursts, and hooks and ranks belong to a whole trial."""
    benchmark = setup.benchmark
    is_whole = setup.dataset or benchmark.before or benchmark.after or benchmark.monitors
    return bool(first.samples.step_times) and not is_whole and setup.placement.ranks == 1


def _own_share(turn: Message) -> float:
    """Return the share of a turn that was not spent waiting for a core that others had."""
    # Threads that wait for each other's cores are the benchmark's own doing.
    least = min(turn["elapsed"], turn["cpu_time"] / len(os.sched_getaffinity(0)))
    return float(max(turn["elapsed"] - turn["queued"], least) / turn["elapsed"])
