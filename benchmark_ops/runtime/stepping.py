"""Drives a trial's steps until they are steady and cover enough time."""

import math
import statistics
import time
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.stats.warmup import FEWEST_STEADY_STEPS, is_steady, warmup_length
from benchmark_ops.worker.channel import Message

TRACED_STEPS = 3
_ENOUGH_STEPS = 10_000
_LONGEST_SPAN = 1.0
_SPANS_IN_A_BUDGET = 10
_SHORTEST_SPAN = 0.1  # more steps of one process tell less than another process does
_STEPS_IN_A_SPAN = 30  # so that a stall in every twentieth step is counted
_PATIENCE = 30  # how many of the longest spans to wait for steps to settle
_METERED_SECONDS = 0.5  # energy counters tick only every 20 to 100 ms


class Driven(Protocol):
    """A trial of one process, or of several ranks."""

    def ask(self, request: Message | None = None) -> Message: ...

    def finish(self) -> dict[str, float]: ...


@dataclass(frozen=True)
class Steps:
    times: list[float]
    waits: list[float]  # within each step: for its data, or for its first token
    watts: float | None  # while they were steady
    calls: int = 1  # in each step but the first, for a callable too quick to time alone

    @property
    def warmup(self) -> int:
        return warmup_length(self.times)

    @property
    def steady(self) -> list[float]:
        return self.times[self.warmup :]


class Span(NamedTuple):
    """The seconds that steady steps should cover: the shortest, if that holds enough of them."""

    shortest: float
    longest: float

    def seconds(self, step_time: float) -> float:
        return min(self.longest, max(self.shortest, _STEPS_IN_A_SPAN * step_time))


def span_of(budget: float, may_be_short: bool) -> Span:
    longest = min(_LONGEST_SPAN, budget / _SPANS_IN_A_BUDGET)
    return Span(_SHORTEST_SPAN if may_be_short else longest, longest)


def step_until_steady(
    trial: Driven, monitor: Monitor | None, span: Span, fewest: int = 0, queued: int = 0
) -> Steps:
    """`queued` batches are dropped after the first step, in which the loader has run ahead."""
    times: list[float] = []
    waits: list[float] = []
    readings: list[tuple[int, float, float | None]] = []  # steps so far, the clock, joules

    reply: Message = {}

    def take(steps: int) -> list[float]:
        reply.update(trial.ask({"do": "steps", "count": steps}))
        times.extend(reply["times"])
        waits.extend(reply["waits"])
        readings.append((len(times), time.monotonic(), monitor.joules() if monitor else None))
        return times[warmup_length(times) :]

    take(1)
    if queued:
        trial.ask({"do": "discard", "count": queued})
    steady = take(max(fewest, FEWEST_STEADY_STEPS))
    while True:
        usual = statistics.median(steady)
        lacking = span.seconds(usual) - sum(steady)
        if len(steady) < fewest:
            steady = take(fewest - len(steady))
        elif lacking > 0 and len(steady) < _ENOUGH_STEPS:
            steady = take(min(math.ceil(lacking / usual), _ENOUGH_STEPS))
        elif is_steady(steady) or (len(times) > 20 and sum(steady) > _PATIENCE * span.longest):
            break
        else:
            steady = take(len(times) // 2)
    _, since, before = next(r for r in readings if r[0] >= len(times) - len(steady))
    if before is not None and (lacking := _METERED_SECONDS - (readings[-1][1] - since)) > 0:
        take(math.ceil(lacking / statistics.median(steady)))
    _, until, after = readings[-1]
    return Steps(
        times,
        waits,
        None if before is None or after is None else (after - before) / (until - since),
        reply.get("calls", 1),
    )
