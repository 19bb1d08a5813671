"""What a run concluded: its changes, and its summary."""

from datetime import datetime
from typing import Literal

from benchmark_ops.records.base import Params, Stored
from benchmark_ops.records.explanations import Explanation, Search
from benchmark_ops.records.metrics import Direction
from benchmark_ops.records.results import (
    ProfiledResult,
)
from benchmark_ops.records.runs import (
    Case,
    Image,
)

Verdict = Literal[  # the worst first
    "regression",
    "new_failure",
    "missing",
    "machine",
    "shift",
    "improvement",
    "recovered",
    "new_series",
]


class Change(Explanation):
    id: str
    finding: str  # the same for changes that share a cause
    verdict: Verdict
    case_id: str
    benchmark: str
    environment: str
    params: Params
    spellings: dict[str, str] = {}
    owner: str | None = None
    found_in: str  # the run that reported it
    last_good_run: str
    first_bad_run: str
    first_bad_started: datetime
    series: str | None = None  # this and the numbers are absent for a failure or a missing case
    metric: str | None = None
    unit: str | None = None
    better: Direction | None = None
    shape: Literal["tonight", "step", "drift"] | None = None
    before: float | None = None
    after: float | None = None
    level: float | None = None  # where the series is now: `after`, unless the machine moved too
    software: tuple[float, float] | None = None  # the software's own curve, before and after
    ratio: float | None = None  # after / before
    low: float | None = None
    high: float | None = None
    evidence: Literal["interleaved", "history"] | None = None
    explanation: str | None = None
    repeats: tuple[float, ...] = ()
    pairs: tuple[tuple[float, float], ...] = ()
    flags: tuple[str, ...] = ()
    culprit: str | None = None  # a commit's whole hash, a package or a variable
    search: Search | None = None
    is_backfilled: bool = False  # it is among old commits, so it is neither sent nor open
    closes: tuple[str, ...] = ()  # the ids of the open changes that it undoes

    @property
    def title(self) -> str:
        return Case(
            id=self.case_id, **self.model_dump(include=set(Case.model_fields) - {"id"})
        ).title


class Summary(Stored):
    run_id: str
    suite: str
    revision: int  # a resumed or retried run is summarized again
    started: datetime
    ad_hoc: bool
    labels: dict[str, str]
    images: dict[str, Image] = {}  # by environment
    results: tuple[ProfiledResult, ...]
    is_backfilled: bool = False  # it measured an old commit, and is dated as that is
    is_partial: bool = False  # it was not meant to cover its whole suite
    changes: tuple[Change, ...] = ()  # tonight's own, the worst first
    open_changes: tuple[Change, ...] = ()  # earlier regressions that still stand
    dismissed: int = 0  # suspects that measuring again did not bear out
    unsettled: tuple[str, ...] = ()  # suspects that it could not settle, each with why
    confirm_seconds: float = 0
    # The id to store for each plain series id whose earlier rows are in another kind of unit.
    series_ids: dict[str, str] = {}
    new_series: tuple[str, ...] = ()  # those that began tonight, each in words with why
    # How many of the benchmarks' own series were judged as finely as `smallest_change`, and the
    # others, each in words. There is no count if the run was not judged.
    judged_series: int | None = None
    coarse_series: tuple[str, ...] = ()

    @property
    def failures(self) -> list[ProfiledResult]:
        return [result for result in self.results if result.failed]
