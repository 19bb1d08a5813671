"""Makes an imported result that has the name and the metrics of a live one."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from benchmark_ops.kinds.harness.benchmark import CASE
from benchmark_ops.kinds.harness.readings import observation_of
from benchmark_ops.records import Metric, MetricSpec, Result
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.suite.cases import make_case
from benchmark_ops.worker.channel import Message

_YEAR_9000 = 2.2e14
Milliseconds = Annotated[
    float,
    Field(ge=0, lt=_YEAR_9000),
    AfterValidator(lambda count: datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=count)),
]


class Part(BaseModel):
    """A part of another tool's file, which may have more keys than we read."""

    model_config = ConfigDict(strict=True, extra="ignore")


def result_of(kind: str, name: str, reply: Message) -> Result:
    """`reply` is what the worker would have said of the case. The kind names its benchmark."""
    case: dict[str, Any] = dict(make_case(kind, DEFAULT_ENVIRONMENT, {CASE: name}))
    if "error" in reply:
        return Result(**case, status="failed", cause=reply["error"])
    if "unsupported" in reply:
        return Result(**case, status="skipped", cause=reply["unsupported"])
    seen = observation_of(name, reply)
    metrics = {
        key: metric_of(spec, seen.samples.values.get(key)) for key, spec in seen.specs.items()
    }
    deciding = tuple(key for key, spec in seen.specs.items() if spec.role == "primary")
    return Result(
        **case, status="ok", trials=1, metrics=metrics, deciding=deciding, labels=seen.labels
    )


def metric_of(spec: MetricSpec, value: float | None) -> Metric:
    if value is None:
        return Metric(**dict(spec), value=None, reason="the file has no finite number")
    if spec.is_positive and value <= 0:
        return Metric(**dict(spec), value=None, reason=f"the file has {value:g}, which is no time")
    return Metric(**dict(spec), value=value, reason="one trial has no interval")


def hardware_named(cpus: object, model: str | None) -> str | None:
    """Return it as `Hardware.kind` would be on that machine."""
    if not model:
        return None
    return f"{cpus} × {model}" if cpus else model
