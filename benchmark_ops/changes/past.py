"""What a suite's earlier runs measured and reported. It reads the store, never the warehouse."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchmark_ops.records import Change, Profile, ProfiledResult, Summary
from benchmark_ops.storage.parquet import publications_of, read_table, table_files
from benchmark_ops.storage.runs import Run, read_record
from benchmark_ops.storage.store import Store

MOST_RUNS = 1000


class Night(NamedTuple):
    run_id: str
    started: datetime


class Past:
    """The published runs that started before a time, without the ad hoc ones."""

    def __init__(self, store: Store, suite: str, before: datetime | None = None) -> None:
        self._store, self._suite = store, suite
        end = f"{before:%Y%m%dT%H%M%S%f}" if before else "~"
        self._publications = [name for name in publications_of(store, suite) if name < end]
        self._summarized = lru_cache(32)(self._read_summarized)

    def values(self, series: list[str]) -> tuple[list[Night], NDArray[np.float64]]:
        """A row for each series and a column for each night, with NaN where it has no number."""
        wanted, nights, columns = pa.array(series, pa.string()), [], []
        names = ["series", "value", "status", "run_id", "started", "ad_hoc"]
        for table in self._tables("metrics", self._publications[-MOST_RUNS:], names):
            if table["ad_hoc"][0].as_py():
                continue
            rows = pc.index_in(table["series"], wanted)
            is_used = pc.and_(pc.is_valid(rows), pc.equal(table["status"], "ok"))
            column = np.full(len(series), np.nan)
            column[rows.filter(is_used).to_numpy()] = table["value"].filter(is_used).to_numpy()
            nights.append(Night(table["run_id"][0].as_py(), table["started"][0].as_py()))
            columns.append(column)
        return nights, np.array(columns).reshape(len(nights), len(series)).T

    @cached_property
    def changes(self) -> list[Change]:
        tables = self._tables("changes", self._publications, ["detail"])
        return [Change.model_validate_json(row) for t in tables for row in t["detail"].to_pylist()]

    def summaries(self) -> Iterator[Summary]:
        """The newest first."""
        recent = self._publications[: -MOST_RUNS - 1 : -1]
        for table in self._tables("runs", recent, ["run_id", "ad_hoc"]):
            if not table["ad_hoc"][0].as_py():
                yield self.run(table["run_id"][0].as_py()).summary()

    def run(self, run_id: str) -> Run:
        return Run(self._store, self._suite, run_id)

    def result(self, run_id: str, case_id: str) -> ProfiledResult:
        """From its own small file if it has one. An imported result is only in its summary."""
        if not (result := self.run(run_id).results(case_id).latest):
            return self._summarized(run_id)[case_id]
        key = f"{result.artifacts}/profile.json"
        profile = read_record(self._store, key, Profile) if self._store.exists(key) else None
        return ProfiledResult(**dict(result), profile=profile)

    def _read_summarized(self, run_id: str) -> dict[str, ProfiledResult]:
        return {result.id: result for result in self.run(run_id).summary().results}

    def _tables(
        self, table: str, publications: list[str], columns: list[str]
    ) -> Iterator[pa.Table]:
        files = table_files(self._store, table, self._suite, publications)
        return (read_table(file, columns) for file in files.values())
