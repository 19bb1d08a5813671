"""Reads what pytest-benchmark saves, with --benchmark-json or under .benchmarks/."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from benchmark_ops.compat.base import Importer, OldResult, Origin
from benchmark_ops.compat.documents import checked
from benchmark_ops.compat.harnesses.cases import Part, hardware_named, result_of

_KIND = "pytest"


class _Cpu(Part):
    count: int | None = None
    brand_raw: str | None = None
    brand: str | None = None  # before py-cpuinfo 6


class _Machine(Part):
    node: str | None = None
    python_implementation: str = "Python"
    python_version: str = ""
    cpu: _Cpu = _Cpu()


class _Commit(Part):
    id: str | None = None
    dirty: bool | None = None


class _Statistics(Part):
    mean: float


class _Benchmark(Part):
    fullname: str
    group: Any = None
    extra_info: dict[str, Any] = {}
    stats: _Statistics


class _File(Part):
    machine_info: _Machine
    commit_info: _Commit = _Commit()
    datetime: Annotated[datetime, Field(strict=False)]
    benchmarks: list[_Benchmark]


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, dict) or not {"machine_info", "benchmarks"} <= document.keys():
        return None
    read = checked(_File, document, file)
    machine, commit = read.machine_info, read.commit_info.id
    if not re.fullmatch(r"[0-9a-f]{7,64}", commit or ""):  # such as `unversioned`
        commit = None
    python = f"{machine.python_implementation}-{'.'.join(machine.python_version.split('.')[:2])}"
    origin = Origin(_KIND, commit, python, machine.node)
    hardware = hardware_named(machine.cpu.count, machine.cpu.brand_raw or machine.cpu.brand)
    results = []
    for benchmark in read.benchmarks:
        remarks = dict(benchmark.extra_info)
        if benchmark.group:
            remarks["group"] = str(benchmark.group)
        if read.commit_info.dirty:
            remarks["uncommitted_edits"] = "true"
        reply = {"step_time": benchmark.stats.mean, "remarks": remarks}
        result = result_of(_KIND, benchmark.fullname, reply)
        results.append(
            OldResult("pytest-benchmark", result, read.datetime, hardware=hardware, origin=origin)
        )
    return results


IMPORTER = Importer("pytest-benchmark", results_in)
