"""What a metric is, and one value of it."""

from typing import Any, Literal

from pydantic import Field

from benchmark_ops.records.base import Record

LARGEST_NUMBER = 1e100  # a metric stays below it, so that sums and squares stay finite

Direction = Literal["higher", "lower"]
Role = Literal[
    "primary",  # what the case is measured for: its trials go on until this is known
    "watched",  # any other number that the benchmark reports
    "secondary",  # what the case uses on the way, such as memory
    "informational",  # never judged: it restates another metric, or the tool chose it
]


def _stored_if_set(default: Any) -> Any:
    return Field(default=default, exclude_if=lambda value: value == default)


class MetricSpec(Record):
    """All that stopping, comparing, detecting, scaling and the page know about a metric."""

    unit: str | None = None
    better: Direction | None = None
    min: float | None = _stored_if_set(None)
    max: float | None = _stored_if_set(None)
    is_positive: bool = _stored_if_set(False)  # a value of 0 or less means a broken benchmark
    role: Role = _stored_if_set("watched")
    # A change is worth telling if it is at least this share of the value, and this amount.
    smallest_share: float = _stored_if_set(0.0)
    smallest_amount: float = _stored_if_set(0.0)
    # A fixed amount of work over a measured time. It is averaged as that time, so the two agree.
    is_reciprocal: bool = _stored_if_set(False)

    @property
    def is_judged(self) -> bool:
        return self.role != "informational"

    def smallest_change(self, value: float) -> float:
        """Return the least change from `value` that is worth telling, in the metric's unit."""
        return max(self.smallest_share * abs(value), self.smallest_amount)


FIRST_RUN = "this is its first run"  # a judgement's `limit`


class Reference(Record):
    """The builds that a series' next night is set against, each with its software value."""

    run_id: str  # of the last build that was judged different, or else the first that was seen
    value: float
    last_good_run: str  # the latest whose build was judged to be the same as that
    last_good_value: float


class Judgement(Record):
    """How a night judged one series. See docs/verdicts.md."""

    method: Literal["pairs", "history"] | None = None  # none if there was nothing to judge it by
    # The least change that it could have seen, as a share. None if it could have seen none.
    resolution: float | None = None
    limit: str | None = None  # why that is not `smallest_change`, if it is not
    # The value without what the machine did: what the series' first night would have measured.
    software_value: float | None = None
    noise: float | None = None  # the nights' standard deviation as a share, once that is known
    reference: Reference | None = None


class Metric(MetricSpec):
    """One value with its 95% interval. `reason` says why any of the three is missing."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    standard_error: float | None = _stored_if_set(None)  # of tonight's trials alone
    judgement: Judgement | None = _stored_if_set(None)  # only in a summary
