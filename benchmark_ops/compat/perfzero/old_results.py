"""Reads `perfzero_summary.json`, and rows exported from PerfZero's BigQuery table."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, JsonValue, field_validator
from pydantic_core import from_json

from benchmark_ops.compat.base import Importer, OldResult
from benchmark_ops.compat.documents import checked
from benchmark_ops.compat.perfzero.flags import ENVIRONMENT, SUITE, class_and_method
from benchmark_ops.errors import BadInput
from benchmark_ops.kinds.python.readings import Readings, from_reports
from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.records import Metric, Params, Result, TrialSamples
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.suite.cases import make_case


def _unpacked(value: Any) -> Any:
    return from_json(value.encode()) if isinstance(value, str) and value else value or {}


def _names_a_method(name: str) -> str:
    class_and_method(name)
    return name


T = TypeVar("T")
_Packed = Annotated[T, BeforeValidator(_unpacked)]  # the table holds JSON text
_Count = Annotated[int, Field(ge=0, lt=1 << 31)]


class _Metric(BaseModel):
    name: str
    value: float | str | None
    min_value: float | None = None
    max_value: float | None = None


class _Extra(BaseModel):
    name: str
    value: JsonValue


class _Reported(BaseModel):
    name: Annotated[str, AfterValidator(_names_a_method)]
    succeeded: bool
    wall_time: float | None
    cpu_time: float | None = None
    throughput: float | None = None
    iters: float | None = None
    metrics: list[_Metric] = []
    extras: list[_Extra] = []


class _Flags(BaseModel):
    perfzero_constructor_args: _Packed[Params] = {}


class _Info(BaseModel):
    has_exception: bool | None = None
    execution_label: str | None = None
    flags: _Flags = _Flags()


class _Framework(BaseModel):
    version: str | None = None
    build_label: str | None = None


class _System(BaseModel):
    platform_name: str | None = None
    system_name: str | None = None
    hostname: str | None = None
    accelerator_count: _Count = 0
    accelerator_model: str | None = None
    logical_cpu_count: _Count | None = None
    cpu_model: str | None = None

    @property
    def kind(self) -> str | None:
        count, model = self.logical_cpu_count, self.cpu_model
        if self.accelerator_count:
            count, model = self.accelerator_count, self.accelerator_model
        return f"{count} × {model}" if count and model else None


class _Summary(BaseModel):
    benchmark_result: _Packed[_Reported]
    benchmark_info: _Packed[_Info] = _Info()
    ml_framework_info: _Packed[_Framework] = _Framework()
    system_info: _Packed[_System] = _System()
    execution_timestamp: datetime | None = None

    @field_validator("execution_timestamp", mode="before")
    @classmethod
    def _as_bigquery_exports_it(cls, stamp: Any) -> Any:
        return (stamp.removesuffix(" UTC") if isinstance(stamp, str) else stamp) or None


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    rows = document if isinstance(document, list) else [document]
    if not rows or not all(isinstance(row, dict) and "benchmark_result" in row for row in rows):
        return None
    return [
        _old_result(row, f"{file}: row {number}" if rows is document else str(file))
        for number, row in enumerate(rows, 1)
    ]


def _old_result(row: dict[str, Any], where: str) -> OldResult:
    summary = checked(_Summary, row, where)
    reported, info, system = summary.benchmark_result, summary.benchmark_info, summary.system_info
    owner, method = class_and_method(reported.name)
    has_exception = info.has_exception or (reported.wall_time == -1 and not reported.succeeded)
    reports = [] if has_exception else [reported.model_dump(exclude_unset=True)]
    try:
        readings = from_reports(reports, method)
    except CaseFailed as failure:
        raise BadInput(f"{where}: benchmark_result: {failure}") from None
    why = "it raised an exception" if has_exception else "a metric was outside its bounds"
    cause = None if reported.succeeded and not has_exception else why
    labels = {
        "ml_framework_version": summary.ml_framework_info.version,
        "ml_framework_build_label": summary.ml_framework_info.build_label,
        "execution_label": info.execution_label,
        "platform_name": system.platform_name,
        "system_name": system.system_name,
    }
    params = {"method": method, **info.flags.perfzero_constructor_args}
    result = Result(
        **dict(make_case(owner, ENVIRONMENT, params)),
        status="failed" if cause else "ok",
        cause=cause,
        trials=0 if has_exception else 1,
        metrics=metrics_of(readings),
        labels=readings.labels | {name: text for name, text in labels.items() if text},
        node=system.hostname,
        gpus=system.accelerator_count,
        framework="tensorflow",
    )
    stamp = summary.execution_timestamp
    started = stamp and stamp.replace(tzinfo=stamp.tzinfo or UTC)
    return OldResult(SUITE, result, started, None, system.kind)


def metrics_of(readings: Readings) -> dict[str, Metric]:
    """Return what a case with this as its only trial would report."""
    samples = TrialSamples(values=readings.values)
    measurement = Measurement()
    measurement.add(Observation(samples, readings.specs, missing=readings.missing))
    measurement.conclude()
    return measurement.metrics


IMPORTER = Importer("PerfZero", results_in)
