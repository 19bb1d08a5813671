"""The runner of a kind whose worker takes steps when it is told to."""

import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from benchmark_ops.records import Case
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.stepping import Span, span_of, step_until_steady
from benchmark_ops.runtime.turn_taking import Turn, TurnTaker, own_turn, turn_seconds

_WARMUP_SHARE = 0.1  # of a trial's span; warm-up goes on for longer while steps still get faster
_STEPS_AFTER_A_WARMUP = 4  # a turn of fewer would spend too much on a step that is not counted


class SteppingRunner(Runner):
    """With `ready_trial` and `speeds`, two builds can take turns of a few steps."""

    fewest_steps = 0

    @property
    def span(self) -> Span:
        """Loaders deliver in bursts, ranks drift apart, and a GPU's clocks take time to settle."""
        setup = self.setup
        is_plain = not setup.dataset and not self.gpus and setup.placement.ranks == 1
        return span_of(setup.benchmark.budget, may_be_short=is_plain)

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
            yield SteppedTurns(self, trial)


class SteppedTurns:
    """Turns of whole steps."""

    metrics: tuple[str, ...] = ("step_time",)
    fewest_turns = 8
    uses_medians = False

    def __init__(self, runner: SteppingRunner, trial: Trial) -> None:
        self._runner, self.trial = runner, trial
        self.fewest_steps = runner.fewest_steps
        self.span = runner.span
        if self.span.shortest < self.span.longest:
            # The two sides share it: many short pairs find a slowdown of only some trials.
            self.span = Span(self.span.shortest / 2, self.span.longest)
        self.turn_seconds = turn_seconds(bool(runner.gpus))
        self.warmup_steps = 0  # before each turn

    def warm_up(self, case: Case, metric: str) -> float | None:
        seconds = min(self.span) * _WARMUP_SHARE
        steps = step_until_steady(self.trial, None, Span(seconds, seconds))
        usual = statistics.median(steps.steady)
        # The first of several short steps finds the caches filled by the other side.
        self.warmup_steps = int(usual < self.turn_seconds / _STEPS_AFTER_A_WARMUP)
        return usual

    def turn(self, steps: int, core: int) -> Turn:
        request = {"do": "turn", "warmup": self.warmup_steps, "count": steps, "core": core}
        reply = self.trial.ask(request)
        return own_turn(reply, steps, bool(self._runner.gpus))

    def observation(self, times: dict[str, float]) -> Observation:
        return self._runner.speeds(times["step_time"])
