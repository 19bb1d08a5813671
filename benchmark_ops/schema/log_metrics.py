"""What a suite may say about the numbers that a command prints."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchmark_ops.errors import suggest
from benchmark_ops.records import Direction
from benchmark_ops.redaction import shortened
from benchmark_ops.schema.fields import AnyCase, Fraction, Invalid, Name, Pattern, Section
from benchmark_ops.schema.log_policies import MLPERF_QUALITY, POLICIES

_REDUCERS = ["mean", "median", "min", "max", "sum", "first", "last"]
_SOURCES = ("pattern", "json_key", "column")
# These also fit a metric from elsewhere.
_DESCRIBING = {"unit", "better", "min", "max", "smallest_change"}
_READY = {
    f"{policy}.{name}": keys
    for policy, metrics in POLICIES.items()
    for name, keys in metrics.items()
}


def _known_reducer(name: str) -> str:
    if name not in _REDUCERS and not re.fullmatch(r"p(100|\d\d?(\.\d+)?)", name):
        raise ValueError(
            f"should be {', '.join(_REDUCERS)}, or such as p90 (got {shortened(name, 60)!r})"
        )
    return name


class LogMetric(Section):
    """A number that a command prints, or the unit, direction and bounds of any metric."""

    policy: Annotated[str | None, Field(examples=list(_READY))] = None
    """A ready metric to start from."""
    pattern: Pattern | None = None
    """A regular expression. Its one group, or else the whole match, is the number."""
    json_key: Name | None = None
    """A key of the JSON objects in the output. Dots lead into nested objects and lists."""
    column: Name | None = None
    """A column of a CSV table in the output."""
    amid_text: bool = False
    """Each hit is text with exactly one number in it."""
    since: Pattern | None = None
    """A second pattern, whose hits are subtracted: the start, where `pattern` is the end."""
    skip: Annotated[int, Field(ge=0)] = 0
    """How many hits to leave out at the start, as warm-up."""
    reduce: Annotated[
        str, AfterValidator(_known_reducer), AnyCase, Field(examples=[*_REDUCERS, "p90"])
    ] = "mean"
    """How one trial's hits become one value."""
    ranks: Annotated[Literal["divide", "multiply"] | None, AnyCase] = None
    """By the number of ranks: a sum becomes one worker's total, a mean the whole job's rate."""
    scale: Annotated[float, Field(gt=0, le=1e30)] = 1
    """A factor for the value."""
    unit: Name | None = None
    better: Annotated[Direction | None, AnyCase] = None
    min: float | None = None
    """Below this, the case fails."""
    max: float | None = None
    smallest_change: Fraction | None = None
    """The least change that is worth telling. By default the benchmark's."""

    @model_validator(mode="before")
    @classmethod
    def _from_policy(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(name := data.get("policy"), str):
            return data
        if name.lower() not in _READY:
            raise Invalid(["policy"], f"unknown ready metric {name!r}; {suggest(name, _READY)}")
        given = {key: value for key, value in data.items() if value is not None}
        return _READY[name.lower()] | given | {"policy": name.lower()}

    @model_validator(mode="after")
    def _has_a_purpose(self) -> Self:
        sources = [key for key in _SOURCES if getattr(self, key)]
        if len(sources) > 1:
            raise Invalid([sources[1]], f"give `{sources[0]}` or `{sources[1]}`, not both")
        given = self.model_fields_set
        if not sources and not (given and given <= _DESCRIBING):
            others = "`policy`, `json_key` or `column`"
            raise Invalid([], f"a metric needs a `pattern`, {others}")
        if self.since and self.reduce not in ("mean", "sum"):
            raise Invalid(["since"], "`since` needs `reduce` to be mean or sum")
        return self

    @property
    def reads_output(self) -> bool:
        return any(getattr(self, key) for key in _SOURCES)

    @property
    def is_mlperf_quality(self) -> bool:
        return self.pattern == MLPERF_QUALITY

    @property
    def needs_order(self) -> bool:
        """Whether its value depends on the order of standard output's and error's lines."""
        return self.reduce in ("first", "last") or self.skip > 0

    @property
    def percentile(self) -> float | None:
        if self.reduce == "median":
            return 50
        return float(self.reduce[1:]) if self.reduce.startswith("p") else None


def _whole_policy(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if (policy := value.lower()) not in POLICIES:
        raise ValueError(f"unknown policy {value!r}; {suggest(value, POLICIES)}")
    return {name: {"policy": f"{policy}.{name}"} for name in POLICIES[policy]}


LogMetrics = Annotated[
    dict[Name, LogMetric],
    BeforeValidator(_whole_policy, json_schema_input_type=str | dict[Name, LogMetric]),
]
