"""One side of a pair: each case stays set up while the two sides take their turns."""

import math

from benchmark_ops.kinds.harness.process import HarnessProcess
from benchmark_ops.kinds.harness.readings import observation_of
from benchmark_ops.records import Case
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.stepping import Span
from benchmark_ops.runtime.turn_taking import Turn, own_turn, turn_seconds
from benchmark_ops.worker.channel import Message

# For one side of a pair. The longest holds enough steps to meet a periodic stall.
_SPAN = Span(0.025, 0.05)
_MOST_TURNS = 6  # of those that a case must have; a slow one gets fewer
_CPU_TURN_SECONDS = 0.004  # asv's samples of one call each are still cold after a shorter turn
_STEPS_AFTER_A_WARMUP = 2  # a turn of fewer would spend too much on a step that is not counted


class HarnessTurns:
    metrics: tuple[str, ...] = ("step_time",)
    fewest_steps = 0

    def __init__(
        self, process: HarnessProcess, calibrations: dict[str, Message], uses_gpu: bool
    ) -> None:
        """`calibrations` keeps each case's first warm-up, which shortens its later ones."""
        self._process, self._uses_gpu = process, uses_gpu
        self._calibrations = calibrations
        self.trial = process.trial
        self.turn_seconds = max(turn_seconds(uses_gpu), _CPU_TURN_SECONDS)
        self._take_one_turn()

    def warm_up(self, case: Case, metric: str) -> float:
        reply = self._process.hold(case, self._calibrations.get(case.id))
        self._calibrations[case.id] = reply
        if not reply:
            self._take_one_turn()
            return self.turn_seconds
        step_seconds: float = reply["step_seconds"]
        self.span, self.uses_medians = _SPAN, reply["uses_medians"]
        self.fewest_turns = min(math.ceil(_SPAN.longest / step_seconds), _MOST_TURNS)
        # The first of several short steps finds the caches filled by the other side.
        self._warmup_steps = int(step_seconds < self.turn_seconds / _STEPS_AFTER_A_WARMUP)
        return step_seconds

    def turn(self, steps: int, core: int) -> Turn:
        request = {"do": "turn", "warmup": self._warmup_steps, "count": steps, "core": core}
        return own_turn(self._process.ask(request), steps, self._uses_gpu)

    def observation(self, times: dict[str, float]) -> Observation:
        self._process.release()
        return observation_of("", times)

    def _take_one_turn(self) -> None:
        """For a case whose harness has fixed what is run."""
        self.span, self.uses_medians = Span(0, 0), False
        self.fewest_turns, self._warmup_steps = 1, 0
