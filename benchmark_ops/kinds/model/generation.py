"""A trial of `mode: generate`, in which a step is a whole batch of replies."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from benchmark_ops.kinds.model.metrics import GENERATION_METRICS, NO_METER
from benchmark_ops.kinds.model.runner import ModelRunner
from benchmark_ops.metrics import standard
from benchmark_ops.records import Case, MetricSpec, TrialSamples
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.percentiles import percentiles_of
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.stepping import Steps
from benchmark_ops.runtime.stepping_runner import SteppedTurns
from benchmark_ops.runtime.turn_taking import TurnTaker

_FEWEST_TURNS = 2
_DECODING_SECONDS = 1.0  # for one side of a pair; a long reply gets the turns that fit


class GenerationRunner(ModelRunner):
    session = "generating"

    @property
    def later_tokens(self) -> int:
        """How many tokens of a reply follow its first."""
        return int(self.params["output_tokens"]) - 1

    def metric_specs(self) -> dict[str, MetricSpec]:
        if not self.later_tokens:
            return GENERATION_METRICS | {"tpot": standard.RESTATED_TIME}
        return GENERATION_METRICS

    def unmeasured(self) -> dict[str, str]:
        reasons = dict.fromkeys(("joules", "joules_per_token"), NO_METER)
        return reasons | {"tpot": "a reply has only one token"}

    def steady_values(self, steps: Steps) -> dict[str, float]:
        prefills = steps.waits[steps.warmup :]
        times = {"ttft": prefills, "latency": steps.steady}
        if self.later_tokens:
            times["tpot"] = [
                (latency - prefill) / self.later_tokens
                for latency, prefill in zip(steps.steady, prefills, strict=True)
            ]
        prefill = statistics.fmean(prefills)
        values = self.means(prefill, statistics.fmean(steps.steady) - prefill)
        for name, samples in times.items():
            values |= percentiles_of(name, samples)
        if steps.watts and self.setup.placement.hosts == 1:  # only this host is metered
            values["joules"] = steps.watts * values["latency"]
            values["joules_per_token"] = steps.watts / values["throughput"]
        return values

    def means(self, prefill: float, decode: float) -> dict[str, float]:
        """Return the metrics that follow from the seconds of a reply's two phases."""
        replies = self.setup.placement.ranks * self.params["batch_size"]
        latency = prefill + decode
        throughput = replies * self.params["output_tokens"] / latency
        values = {"throughput": throughput, "ttft": prefill, "latency": latency}
        if self.later_tokens:
            values["tpot"] = decode / self.later_tokens
        return values

    @contextmanager
    def turn_taker(self) -> Iterator[TurnTaker]:
        with self.ready_trial() as trial:
            yield _GenerationTurns(self, trial)


class _GenerationTurns(SteppedTurns):
    """Each phase has turns of its own, since a slower prefill is lost in a long reply's time."""

    metrics: tuple[str, ...] = ("prefill", "decode")

    def __init__(self, runner: GenerationRunner, trial: Trial) -> None:
        super().__init__(runner, trial)
        self._generation = runner

    def warm_up(self, case: Case, metric: str) -> float | None:
        self.trial.ask({"do": "hold", "phase": metric})
        if metric == "prefill":
            self.fewest_turns = SteppedTurns.fewest_turns
            return super().warm_up(case, metric)
        if not self._generation.later_tokens:
            return None
        # One reply has warmed every size of the cache, and compiled what there is to compile.
        seconds: float = self.trial.ask({"do": "steps", "count": 2})["times"][-1]
        fitting = int(_DECODING_SECONDS / seconds)
        self.fewest_turns = min(max(fitting, _FEWEST_TURNS), SteppedTurns.fewest_turns)
        self.warmup_steps = 0  # its prefill has filled the caches
        return seconds

    def observation(self, times: dict[str, float]) -> Observation:
        values = self._generation.means(times["prefill"], times.get("decode", 0))
        return Observation(TrialSamples(values=values), self._generation.metric_specs())
