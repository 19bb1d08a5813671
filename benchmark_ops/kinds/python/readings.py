"""What a function returned, or a method reported, as metrics and labels."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from benchmark_ops.metrics.bounds import breach
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.metrics.units import factor
from benchmark_ops.records import LARGEST_NUMBER, MetricSpec
from benchmark_ops.redaction import shortened
from benchmark_ops.runtime.percentiles import percentiles_of
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.schema.fields import explain
from benchmark_ops.schema.log_metrics import LogMetric

MOST_METRICS = 10_000
_LONGEST_LABEL = 10_000


@dataclass
class Readings:
    specs: dict[str, MetricSpec] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # why a metric has no value
    labels: dict[str, str] = field(default_factory=dict)
    lowest: dict[str, float] = field(default_factory=dict)  # of a metric's samples
    _uses: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, value: float | str | None, **described: Any) -> None:
        if len(self.specs) + len(self.labels) >= MOST_METRICS:
            raise CaseFailed("failed", f"it gave more than the limit of {MOST_METRICS:,} metrics")
        if isinstance(value, str):
            self.labels[name] = shortened(value, _LONGEST_LABEL)
            return
        if not isinstance(value, int | float | None):
            raise CaseFailed("failed", f"metric {name!r}: `value` should be a number or text")
        self._uses[name] += 1  # a report may use one name twice, or in each step of a loop
        name += "'" * (self._uses[name] - 1)
        while name in self.specs:
            name += "'"
        given = {k: v for k, v in described.items() if v not in (None, math.inf, -math.inf)}
        try:
            self.specs[name] = MetricSpec.model_validate(given)
        except ValidationError as error:
            fault = explain(error)[0]
            raise CaseFailed("failed", f"metric {name!r}: `{fault.place[0]}` {fault}") from None
        if value is not None and abs(value) < LARGEST_NUMBER:
            self.values[name] = value
        else:
            self.missing[name] = f"it is {value}"

    def add_samples(
        self, name: str, samples: list[float], rules: Mapping[str, LogMetric], **described: Any
    ) -> None:
        """Add their mean, and their percentiles, to which the bounds do not apply."""
        is_sound = bool(samples) and all(abs(sample) < LARGEST_NUMBER for sample in samples)
        self.add(name, statistics.fmean(samples) if is_sound else None, **described)
        if not is_sound:
            self.missing[name] = "a sample is not finite" if samples else "it has no samples"
            return
        self.lowest[name] = min(samples)
        spec, rule = self.specs[name], rules.get(name)
        unit = (rule and rule.unit) or spec.unit
        better = (rule and rule.better) or spec.better or direction_of(name, unit)
        conversion = factor(spec.unit, unit) or 1
        for own, value in percentiles_of(name, samples).items():
            role = "watched" if own in rules else "informational"
            self.add(own, value * conversion, unit=unit, better=better, role=role)

    def broken_bounds(self) -> list[str]:
        """Return a cause for each value outside the bounds that the benchmark itself set."""
        causes = []
        for name, value in self.values.items():
            causes += breach(name, self.specs[name], value)
        return causes


def from_returned(returned: dict[str, Any], rules: Mapping[str, LogMetric]) -> Readings:
    """A percentile gets a verdict only if the suite's `rules` name it."""
    readings = Readings()
    for name, fields in returned.items():
        if "value" not in fields or fields.keys() - {"value", "unit", "better", "min", "max"}:
            cause = "should be a number, or a dict of `value`, `unit`, `better`, `min` and `max`"
            raise CaseFailed("failed", f"metric {name!r} {cause}")
        if name == "wall_time":
            fields = {"unit": "s"} | fields
        if isinstance(fields["value"], list):
            readings.add_samples(name, fields.pop("value"), rules, **fields)
        else:
            readings.add(name, **fields)
    return readings


def main_report(reports: list[dict[str, Any]], method: str) -> dict[str, Any]:
    return next((it for it in reports if it["name"].partition(".")[2] == method), reports[0])


def from_reports(reports: list[dict[str, Any]], method: str) -> Readings:
    """Of several reports, each but the main one has its name before its metrics'."""
    readings, main = Readings(), reports and main_report(reports, method)
    for report in reports:
        prefix = "" if report is main else f"{report['name'].partition('.')[2]}/"
        for name in ("wall_time", "cpu_time", "throughput", "iters"):
            if name in report and report[name] != -1:  # which classes give for "not measured"
                unit = "s" if name.endswith("time") else None
                readings.add(prefix + name, report[name], unit=unit)
        for metric in report.get("metrics", []):
            bounds = {"min": metric.get("min_value"), "max": metric.get("max_value")}
            readings.add(prefix + metric["name"], metric["value"], **bounds)
        for extra in report.get("extras", []):
            is_number = (
                isinstance(extra["value"], int | float) and abs(extra["value"]) < LARGEST_NUMBER
            )
            readings.add(
                prefix + extra["name"], extra["value"] if is_number else str(extra["value"])
            )
    return readings
