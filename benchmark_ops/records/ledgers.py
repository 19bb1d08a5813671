"""What a suite's history holds beside its runs. Each is a file that is added, and never changed."""

from datetime import datetime
from typing import Literal

from pydantic import AliasChoices, Field

from benchmark_ops.records.base import Record, Stored
from benchmark_ops.records.runs import Case

DecisionKind = Literal["accept", "dismiss", "exclude", "note", "withdraw", "undo"]


class Entry(Stored):
    at: datetime


class Decision(Entry):
    kind: DecisionKind = "accept"
    by: str
    reason: str | None  # or a note's text
    subject: str | None = None  # what it is about, in words
    # The ids of changes, which format 1 first stored as `accepted`.
    changes: tuple[str, ...] = Field((), validation_alias=AliasChoices("changes", "accepted"))
    run_id: str | None = None
    undoes: str | None = None  # the id of another decision


class Renaming(Entry):
    """Cases that keep the ids, and so the series, that they had under other names or params."""

    cases: tuple[Case, ...]


class Spending(Record):
    benchmark: str
    seconds: float
    gpus: int
    price_per_hour: float | None


class ComparisonTime(Entry):
    """What a run of `compare`, or one comparison of `bisect`, took."""

    run_id: str
    is_bisecting: bool
    spent: tuple[Spending, ...]
