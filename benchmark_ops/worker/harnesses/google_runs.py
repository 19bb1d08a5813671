"""Reads the `benchmarks` of Google Benchmark's JSON, for a run and for an import alike."""

from __future__ import annotations

import math
from collections.abc import Iterator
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
_AGGREGATES = ("mean", "median", "stddev", "cv")
_FITS = ("BigO", "RMS")


def replies_in(rows: list[Message]) -> dict[str, Message]:
    """Return what each benchmark showed, by its name, as `Subject.measure` does."""
    groups: dict[tuple[Any, ...], list[Message]] = {}
    for row in rows if all("run_name" in row for row in rows) else _with_run_names(rows):
        if row.get("aggregate_name") in (None, "mean"):
            key = row["run_name"], row.get("family_index"), row.get("per_family_instance_index")
            groups.setdefault(key, []).append(row)
    names = numbered(key[0] for key in groups)
    return dict(zip(names, map(_reply, groups.values())))


def _with_run_names(rows: list[Message]) -> Iterator[Message]:
    """Before version 1.5, and in github-action-benchmark's files, only the names tell."""
    names = {row["name"] for row in rows}
    for position, row in enumerate(rows):
        start, _, end = row["name"].rpartition("_")
        if end in _FITS or (end in _AGGREGATES and _is_repeated(start, names)):
            yield row | {"run_name": start, "aggregate_name": end}
        elif _is_repeated(row["name"], names):
            yield row | {"run_name": row["name"]}
        else:
            yield row | {"run_name": row["name"], "family_index": position}


def _is_repeated(name: str, names: set[str]) -> bool:
    return {f"{name}_mean", f"{name}_stddev"} <= names


def _reply(rows: list[Message]) -> Message:
    for row in rows:
        if row.get("error_occurred"):
            return {"error": row.get("error_message") or "it reported an error"}
        if row.get("skipped"):
            return {"unsupported": row.get("skip_message") or "it skipped itself"}
    runs = [row for row in rows if not row.get("aggregate_name")] or rows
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
