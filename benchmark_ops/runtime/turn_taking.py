"""One side of a pair that takes short turns, while the other side is stopped."""

import os
from typing import NamedTuple, Protocol

from benchmark_ops.records import Case
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.stepping import Span
from benchmark_ops.worker.channel import Message

# Shorter than the machine stays at one speed, and longer than a switch takes.
_CPU_TURN_SECONDS = 0.002
_GPU_TURN_SECONDS = 0.02


class Turn(NamedTuple):
    step_time: float
    steps: int
    elapsed: float


class TurnTaker(Protocol):
    trial: Trial
    metrics: tuple[str, ...]  # the times that it takes turns for, one after another
    # A metric needs this many turns and steps, and a side that has worked for this long.
    fewest_turns: int
    fewest_steps: int
    span: Span
    turn_seconds: float
    uses_medians: bool  # of its turns, in place of the mean of all its steps

    def warm_up(self, case: Case, metric: str) -> float | None:
        """Return the usual time of a step, or None if the case has no such metric."""

    def turn(self, steps: int, core: int) -> Turn: ...

    def observation(self, times: dict[str, float]) -> Observation:
        """End the case's turns, and return the primary metrics that follow from a step's time."""


def turn_seconds(uses_gpu: bool) -> float:
    return _GPU_TURN_SECONDS if uses_gpu else _CPU_TURN_SECONDS


def own_turn(reply: Message, steps: int, uses_gpu: bool) -> Turn:
    """Return the turn that the worker's reply describes, without its waits for a core."""
    # A GPU goes on with its work while the thread that waits for it has no core.
    share = 1 if uses_gpu else _own_share(reply)
    return Turn(reply["step_time"] * share, steps, reply["elapsed"] * share)


def _own_share(turn: Message) -> float:
    """Return the share of a turn that was not spent waiting for a core that others had."""
    # Threads that wait for each other's cores are the benchmark's own doing.
    least = min(turn["elapsed"], turn["cpu_time"] / len(os.sched_getaffinity(0)))
    return float(max(turn["elapsed"] - turn["queued"], least) / turn["elapsed"])
