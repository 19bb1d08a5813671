"""Reads the `benchmarks` of Google Benchmark's JSON, for a run and for an import alike."""

from __future__ import annotations

import math
from statistics import fmean
from typing import Any

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.harnesses.names import numbered

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
# Any other number in a row is a counter.
_OWN_NUMBERS = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("threads", "iterations", "real_time", "cpu_time"),
}
_AGGREGATES = ("_mean", "_median", "_stddev", "_cv", "_BigO", "_RMS")


def replies_in(rows: list[Message]) -> dict[str, Message]:
    """Return what each benchmark showed, by its name, as `Subject.measure` does."""
    groups: dict[tuple[Any, ...], list[Message]] = {}
    for row in rows:
        name, aggregate = _name_and_aggregate(row)
        if aggregate in (None, "mean"):
            key = name, row.get("family_index"), row.get("per_family_instance_index")
            groups.setdefault(key, []).append(row | {"aggregate_name": aggregate})
    names = numbered(key[0] for key in groups)
    return dict(zip(names, map(_reply, groups.values())))


def _name_and_aggregate(row: Message) -> tuple[str, str | None]:
    if "run_name" in row:
        return row["run_name"], row.get("aggregate_name")
    if row["name"].endswith(_AGGREGATES):  # before version 1.5, only the name tells
        name, _, aggregate = row["name"].rpartition("_")
        return name, aggregate
    return row["name"], None


def _reply(rows: list[Message]) -> Message:
    for row in rows:
        if row.get("error_occurred"):
            return {"error": row.get("error_message") or "it reported an error"}
        if row.get("skipped"):
            return {"unsupported": row.get("skip_message") or "it skipped itself"}
    runs = [row for row in rows if not row["aggregate_name"]] or rows
    samples = [run["real_time"] * SECONDS[run["time_unit"]] for run in runs]
    remarks: Message = {}
    if "cpu_time" in runs[0]:
        remarks["cpu_time"] = fmean(run["cpu_time"] * SECONDS[run["time_unit"]] for run in runs)
    for name, value in runs[0].items():
        if type(value) in (int, float) and name not in _OWN_NUMBERS:
            remarks[name] = sum(run.get(name, math.nan) for run in runs) / len(runs)
    if runs[0].get("label"):
        remarks["label"] = runs[0]["label"]
    return {"step_time": fmean(samples), "samples": samples, "remarks": remarks}
