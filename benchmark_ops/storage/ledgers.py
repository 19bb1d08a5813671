"""The store's folders of entries, and the warehouse's tables of them.

Entries are few and small, so their rows come straight from them, with no Parquet file between.
"""

import secrets
from collections.abc import Callable, Container, Iterator
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypedDict, TypeVar

from benchmark_ops.digests import canonical_json
from benchmark_ops.records import Case, ComparisonTime, Decision, Entry, Renaming
from benchmark_ops.storage.damage import create_with_spare
from benchmark_ops.storage.runs import read_records
from benchmark_ops.storage.store import Store

E = TypeVar("E", bound=Entry)


class InEntry(TypedDict):
    started: datetime  # when it was added, under the name by which every table is partitioned
    suite: str
    id: str


class DecisionRow(InEntry):
    kind: str
    decided_by: str
    reason: str | None
    subject: str | None
    changes: str
    run_id: str | None
    undoes: str | None


class RenamingRow(InEntry):
    case_id: str
    benchmark: str
    params: str


class ComparisonTimeRow(InEntry):
    run_id: str
    activity: str
    benchmark: str
    seconds: float
    gpus: int
    price_per_hour: float | None


class Ledger(NamedTuple, Generic[E]):
    table: str  # and its folder
    record: type[E]
    row: type
    rows_of: Callable[[E], Iterator[dict[str, Any]]]

    def add(self, store: Store, suite: str, entry: E) -> str:
        """Return its id."""
        id = secrets.token_hex(4)
        key = f"{self.table}/{suite}/{entry.at:%Y%m%dT%H%M%S}-{id}.json"
        create_with_spare(store, key, entry.model_dump_json().encode())
        return id

    def entries(self, store: Store, suite: str) -> dict[str, E]:
        """Return the suite's entries by their ids, the oldest first."""
        keys = _entry_keys(store, f"{self.table}/{suite}")
        entries = zip(map(_id_in, keys), read_records(store, keys, self.record), strict=True)
        return dict(sorted(entries, key=lambda item: item[1].at))

    def is_empty(self, store: Store) -> bool:
        return not store.keys(self.table)

    def rows(self, store: Store, known: Container[tuple[str, str]] = ()) -> list[dict[str, Any]]:
        """Return the rows of all suites, but not of the entries known by their suite and id."""
        keys = _entry_keys(store, self.table)
        keys = [key for key in keys if (_suite_in(key), _id_in(key)) not in known]
        rows = []
        for key, entry in zip(keys, read_records(store, keys, self.record), strict=True):
            shared = {"started": entry.at, "suite": _suite_in(key), "id": _id_in(key)}
            rows += [shared | row for row in self.rows_of(entry)]
        return rows


def _entry_keys(store: Store, folder: str) -> list[str]:
    return [key for key in store.keys(folder) if key.endswith(".json")]


def _suite_in(key: str) -> str:
    return key.split("/")[1]


def _id_in(key: str) -> str:
    return key.removesuffix(".json").rpartition("-")[2]


def _decision_rows(decision: Decision) -> Iterator[dict[str, Any]]:
    own = {"decided_by": decision.by, "changes": canonical_json(list(decision.changes))}
    yield decision.model_dump(include={"kind", "reason", "subject", "run_id", "undoes"}) | own


def _renaming_rows(renaming: Renaming) -> Iterator[dict[str, Any]]:
    for case in renaming.cases:
        params = canonical_json(case.params)
        yield {"case_id": case.id, "benchmark": case.benchmark, "params": params}


def _comparison_rows(time: ComparisonTime) -> Iterator[dict[str, Any]]:
    activity = "bisecting" if time.is_bisecting else "comparing"
    for spending in time.spent:
        yield spending.model_dump() | {"run_id": time.run_id, "activity": activity}


DECISIONS = Ledger("decisions", Decision, DecisionRow, _decision_rows)
RENAMINGS = Ledger("renamings", Renaming, RenamingRow, _renaming_rows)
COMPARISON_TIMES = Ledger("comparison_times", ComparisonTime, ComparisonTimeRow, _comparison_rows)
LEDGERS: dict[str, Ledger[Any]] = {
    DECISIONS.table: DECISIONS,
    RENAMINGS.table: RENAMINGS,
    COMPARISON_TIMES.table: COMPARISON_TIMES,
}


def latest_names(store: Store, suite: str) -> dict[str, Case]:
    """Return each case that was ever renamed as it is now called, by the id that it keeps.

    The latest come last, so of two that have had one name, the later has it now.
    """
    renamings = RENAMINGS.entries(store, suite).values()
    latest: dict[str, Case] = {}
    for case in (case for renaming in renamings for case in renaming.cases):
        latest.pop(case.id, None)
        latest[case.id] = case
    return latest
