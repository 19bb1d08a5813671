"""A suite's recent runs as arrays: a row for each series or case, and a column for each run."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchmark_ops.metrics import units
from benchmark_ops.storage.parquet import read_table, table_files
from benchmark_ops.storage.store import Store

STATUSES = ["", "ok", "skipped", "failed", "timeout", "out_of_memory", "gpu_out_of_memory", "lost"]
METHODS = [None, "pairs", "history"]
_RUN = ["run_id", "started", "ad_hoc", "labels", "cases", "failed", "skipped", "seconds"]
_RUN += ["builds", "commits", "backfilled", "partial"]
_CASE = ["benchmark", "environment", "params", "framework", "model", "owner", "generated_data"]
_SPEC = ["better", "role", "is_positive", "smallest_share", "smallest_amount"]
_SERIES = ["case_id", "name", "hardware", *_SPEC]
_NUMBERS = ["value", "low", "high", "software_value"]  # all in the row's unit
_LONGEST_CAUSE = 400


@dataclass
class Rows:
    """Numbers each key when it first comes, and keeps what that row said about it."""

    key: str
    described_by: list[str]
    found: list[dict[str, Any]] = field(default_factory=list)
    keys: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))

    def read(self, file: Path, columns: list[str]) -> tuple[NDArray[np.intp], pa.Table]:
        table = self._table(file, columns)
        numbers = pc.index_in(table[self.key], self.keys)
        if numbers.null_count:
            new = self._table(file, self.described_by).filter(pc.is_null(numbers))
            # An imported run can hold one case twice, on two kinds of hardware.
            self.found += {row[self.key]: row for row in new.to_pylist()}.values()
            self.keys = pa.array([row[self.key] for row in self.found], pa.string())
            numbers = pc.index_in(table[self.key], self.keys)
        return numbers.to_numpy(), table

    def _table(self, file: Path, columns: list[str]) -> pa.Table:
        return read_table(file, [self.key, *columns])


class MetricRows(Rows):
    """Its key is a series with a base unit, so values that cannot be converted stay apart."""

    def _table(self, file: Path, columns: list[str]) -> pa.Table:
        table = read_table(file, ["series", "unit", *columns])
        spellings = pc.unique(table["unit"])
        parsed = [units.parse(spelling) for spelling in spellings.to_pylist()]
        positions = pc.index_in(table["unit"], spellings)
        bases = pa.array([unit.base for unit in parsed]).take(positions)
        sizes = pa.array([unit.size for unit in parsed]).take(positions)
        keys = pc.binary_join_element_wise(table["series"], bases, " ")
        return table.append_column(self.key, keys).append_column("unit_size", sizes)


class RecentRuns:
    def __init__(self, store: Store, suite: str, publications: list[str]) -> None:
        self._store, self._suite, self._publications = store, suite, publications
        oldest_first = reversed(self._files("runs"))
        self.runs = [read_table(file, _RUN).to_pylist()[0] for _, file in oldest_first]
        self.causes: dict[str, int] = {}
        self.failures: list[tuple[int, int, int]] = []  # a run, a case and a cause
        self.quarantined: list[tuple[int, int]] = []  # a run and a case that failed in it
        self.cases, self.statuses = self._read_results()
        self._read_metrics()

    def build_changes(self) -> list[list[Any]]:
        """Return each as a run, an environment, a name, and its version before and after."""
        changes = []
        latest: dict[str, dict[str, str]] = {}
        for number, run in enumerate(self.runs):
            if run["ad_hoc"]:
                continue
            for environment, build in json.loads(run.get("builds") or "{}").items():
                before = latest.get(environment, build)
                latest[environment] = build
                if before == build:
                    continue
                for name in before | build:
                    if before.get(name) != build.get(name):
                        versions = [before.get(name), build.get(name)]
                        changes.append([number, environment, name, *versions])
        return changes

    def _files(self, table: str) -> list[tuple[int, Path]]:
        """Return runs' numbers and files, newest first, so the newest owner and unit are kept."""
        files = table_files(self._store, table, self._suite, self._publications)
        numbered = list(enumerate(self._publications))
        return [(number, files[name]) for number, name in reversed(numbered) if name in files]

    def _read_results(self) -> tuple[list[dict[str, Any]], NDArray[np.uint8]]:
        rows, columns = Rows("case_id", _CASE), []
        for run, file in self._files("results"):
            numbers, table = rows.read(file, ["status", "cause", "quarantine"])
            codes = pc.index_in(table["status"], pa.array(STATUSES)).to_numpy()
            columns.append((run, numbers, codes))
            not_ok = np.flatnonzero(codes > STATUSES.index("ok"))
            for position, cause in zip(
                not_ok, table["cause"].take(not_ok).to_pylist(), strict=True
            ):
                known = self.causes.setdefault((cause or "")[:_LONGEST_CAUSE], len(self.causes))
                self.failures.append((run, int(numbers[position]), known))
            if "quarantine" in table.column_names:
                is_aside = pc.is_valid(table["quarantine"]).to_numpy()
                has_failed = codes > STATUSES.index("skipped")
                self.quarantined += [(run, int(case)) for case in numbers[is_aside & has_failed]]
        statuses = np.zeros((len(rows.found), len(self.runs)), np.uint8)
        for run, numbers, codes in columns:
            statuses[numbers, run] = codes
        return rows.found, statuses

    def _read_metrics(self) -> None:
        """Keep each series' latest row, its points in that row's unit, and how they were judged.

        The points' axes are the series, the run, and then `_NUMBERS`.
        """
        rows, columns = MetricRows("curve", _SERIES), []
        for run, file in self._files("metrics"):
            numbers, table = rows.read(file, [*_NUMBERS, "judged_by", "resolution"])
            values = np.stack([_floats(table, name) for name in [*_NUMBERS, "unit_size"]], axis=1)
            columns.append((run, numbers, values, _methods(table), _floats(table, "resolution")))
        shape = (len(rows.found), len(self.runs))
        points = np.full((*shape, len(_NUMBERS)), np.nan)
        methods = np.zeros(shape, np.uint8)
        resolutions = np.full(shape, np.nan)
        latest_sizes = np.array([row["unit_size"] for row in rows.found])
        while columns:
            run, numbers, values, run_methods, run_resolutions = columns.pop()
            factors = values[:, -1] / latest_sizes[numbers]
            points[numbers, run] = values[:, :-1] * factors[:, np.newaxis]
            methods[numbers, run] = run_methods
            resolutions[numbers, run] = run_resolutions
        has_numbers = ~np.isnan(points[:, :, 0]).all(axis=1)
        self.series = [rows.found[position] for position in np.flatnonzero(has_numbers)]
        self.points = points[has_numbers]
        self.methods = methods[has_numbers]
        self.resolutions = resolutions[has_numbers]


def _floats(table: pa.Table, name: str) -> NDArray[np.float64]:
    """Return the column with NaN for null. A file that is older than the column has only those."""
    if name not in table.column_names:
        return np.broadcast_to(np.nan, len(table))
    return np.asarray(table[name].to_numpy())


def _methods(table: pa.Table) -> NDArray[np.uint8]:
    """Return the place in `METHODS` of the one that judged each row."""
    if "judged_by" not in table.column_names:
        return np.zeros(len(table), np.uint8)
    places = pc.index_in(table["judged_by"], pa.array(METHODS))
    return np.asarray(places.fill_null(0).to_numpy(), np.uint8)
