"""What a suite may say about the numbers that a command prints."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from benchmark_ops.records import Direction
from benchmark_ops.suite.fields import AnyCase, Invalid, Name, Pattern, Section

Reduce = Literal["mean", "median", "min", "max", "sum", "first", "last"]


class LogMetric(Section):
    """A number that a command prints, or bounds for any metric."""

    pattern: Pattern | None = None
    """A regular expression. Its one group, or else the whole match, is the number."""
    reduce: Annotated[Reduce, AnyCase] = "mean"
    """How one trial's matches become one value."""
    unit: Name | None = None
    better: Annotated[Direction | None, AnyCase] = None
    min: float | None = None
    """Below this, the case fails."""
    max: float | None = None

    @model_validator(mode="after")
    def _has_a_purpose(self) -> Self:
        if not self.pattern and not {"min", "max"} >= self.model_fields_set != set():
            raise Invalid([], "a metric needs a `pattern`, or else only `min` or `max`")
        return self

    @property
    def reads_output(self) -> bool:
        return self.pattern is not None

    @property
    def needs_order(self) -> bool:
        """Whether its value depends on the order of standard output's and error's lines."""
        return self.reduce in ("first", "last")


LogMetrics = dict[Name, LogMetric]
