"""One side of a pair that takes short turns, while the other side is stopped."""

from typing import NamedTuple, Protocol

from benchmark_ops.records import Case
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.trial import Trial

TURN_SECONDS = 0.02  # shorter than the machine stays at one speed, and longer than a switch takes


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
