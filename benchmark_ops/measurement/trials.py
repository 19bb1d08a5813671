"""A case's trials so far, and the metrics that they come to."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchmark_ops.measurement.case_metrics import CaseMetrics
from benchmark_ops.metrics.bounds import broken_bounds
from benchmark_ops.records import Control, Metric, MetricSpec, Stop
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.schema.common_keys import SMALLEST_CHANGE
from benchmark_ops.schema.log_metrics import LogMetric
from benchmark_ops.stats.intervals import interval_of, standard_error


@dataclass
class Measurement:
    rules: Mapping[str, LogMetric] = field(default_factory=dict)  # the suite's `metrics`
    smallest_change: float = SMALLEST_CHANGE
    shares_rules: bool = False  # with cases that have other metrics
    observations: list[Observation] = field(default_factory=list)
    metrics: dict[str, Metric] = field(default_factory=dict)  # once it is concluded
    stopped_by: Stop | None = None
    failure: CaseFailed | None = None
    trial_seconds: float = 0
    preparation_seconds: float = 0  # outside its budget
    control: Control | None = None

    def __post_init__(self) -> None:
        self.definitions = CaseMetrics(self.rules, self.smallest_change)

    @property
    def is_finished(self) -> bool:
        return bool(self.failure or self.stopped_by)

    @property
    def deciding(self) -> list[str]:
        return [name for name, metric in self.metrics.items() if metric.role == "primary"]

    def add(self, observation: Observation) -> None:
        self.observations.append(self.definitions.read(observation))

    def values(self, name: str) -> list[float]:
        trials = (observation.samples.values for observation in self.observations)
        return [values[name] for values in trials if name in values]

    def conclude(self, pooled: Observation | None = None) -> None:
        """Give each metric its value across the trials, and fail the case for a bad one.

        `pooled` has the metrics that come from all trials' samples together.
        """
        first, last = self.observations[0], self.observations[-1]
        for name, spec in self.definitions.specs.items():
            if name in last.missing:
                self.metrics[name] = Metric(**dict(spec), value=None, reason=last.missing[name])
            elif values := self.values(name):
                self.metrics[name] = across_trials(spec, values)
            elif name in first.unmeasured:
                self.metrics[name] = Metric(**dict(spec), value=None, reason=first.unmeasured[name])
        if pooled:
            reason = "all trials' samples are pooled, so it has no interval"
            for name, value in self.definitions.read(pooled).samples.values.items():
                spec = self.definitions.specs[name]
                self.metrics[name] = Metric(**dict(spec), value=value, reason=reason)
        self.failure = missing_metrics(last) or self._out_of_bounds()
        if not self.failure and not any(map(self.values, self.definitions.specs)):
            self.failure = CaseFailed("failed", "it reported no number")

    def _out_of_bounds(self) -> CaseFailed | None:
        for observation in self.observations:
            if observation.broken_bounds:
                return CaseFailed("failed", "; ".join(observation.broken_bounds))
        declared = [name for name in self.rules if name in self.metrics or not self.shares_rules]
        causes = broken_bounds(declared, self.metrics)
        return CaseFailed("failed", "; ".join(causes)) if causes else None


def missing_metrics(observation: Observation) -> CaseFailed | None:
    causes = [f"metric {name!r}: {reason}" for name, reason in observation.missing.items()]
    return CaseFailed("failed", "; ".join(causes)) if causes else None


def across_trials(spec: MetricSpec, values: list[float]) -> Metric:
    if len(values) == 1:
        return Metric(**dict(spec), value=values[0], reason="one trial has no interval")
    interval = interval_of(values, spec)._asdict()
    return Metric(**dict(spec), **interval, standard_error=standard_error(values))
