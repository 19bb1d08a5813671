"""Reads asv's results: a file for each machine, commit and environment."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import DEEPEST, LARGEST_MIB, Importer, OldResult, Origin
from benchmark_ops.compat.documents import checked, parse_json, read_text
from benchmark_ops.compat.harnesses.cases import Milliseconds, Part, hardware_named, result_of
from benchmark_ops.errors import BadInput
from benchmark_ops.kinds.harness.jobs import MOST_CASES
from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.harnesses.names import asv_names

_KIND = "asv"
_TYPES = {"time": "time", "timeraw": "time", "mem": "memory", "peakmem": "peakmemory"}
_PREFIX = re.compile(r"time(raw)?(?=_)|mem(?=_)|peakmem(?=_)|(Time(raw)?|(Peak)?Mem)(?=[A-Z_])")


class _Machine(Part):
    machine: str | None = None
    cpu: str | None = None
    num_cpu: str | int | None = None


class _File(Part):
    commit_hash: str
    date: Milliseconds  # of the commit, by which asv orders its history
    env_name: str | None = None
    params: _Machine = _Machine()
    result_columns: list[str] = []
    results: dict[str, Any]


class _Row(Part):
    result: list[float | None] | None = None
    params: list[list[str]] | None = None
    version: str | None = None


class _Definition(Part):
    type: str | None = None
    unit: str = "unit"
    version: str | None = None
    version_alts: list[str] = []


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, dict):
        return None
    if file.name in ("machine.json", "benchmarks.json") and "version" in document:
        return []  # they lie among the results, and so a shell's `*` names them too
    if not {"commit_hash", "results"} <= document.keys():
        return None
    read = checked(_File, document, file)
    machine = read.params
    origin = Origin(_KIND, read.commit_hash, read.env_name, machine.machine)
    hardware = hardware_named(machine.num_cpu, machine.cpu) or machine.machine
    results = []
    for name, cells in read.results.items():
        where = f"{file}: results.{name}"
        row = checked(_Row, _by_column(cells, read.result_columns), where)
        definition = _definition_of(name, file)
        for case, value in _values_in(name, row, where):
            result = result_of(_KIND, case, _reply(name, definition, value))
            if _is_of_other_code(row, definition):
                result = result.model_copy(update={"version": f"asv-{row.version}"[:16]})
            started: Any = read.date
            results.append(OldResult(_KIND, result, started, hardware=hardware, origin=origin))
    return results


def _by_column(cells: Any, columns: list[str]) -> Any:
    """Before asv 0.5 there were no columns, and a lone value stood for itself."""
    if columns:
        return dict(zip(columns, cells, strict=False)) if isinstance(cells, list) else cells
    return cells if isinstance(cells, dict) else {"result": [cells]}


def _values_in(name: str, row: _Row, where: str) -> list[tuple[str, float | None]]:
    """Return each case's value, which is None if it failed. NaN is of one that did not run."""
    count = math.prod(map(len, row.params or []))
    if row.result is None:  # they all failed
        return (
            [(case, None) for case in asv_names(name, row.params or [])]
            if count <= MOST_CASES
            else []
        )
    if len(row.result) != count:
        raise BadInput(f"{where}: it has {len(row.result)} results for {count} sets of params")
    pairs = zip(asv_names(name, row.params or []), row.result, strict=True)
    return [(case, value) for case, value in pairs if value is None or not math.isnan(value)]


def _reply(name: str, definition: _Definition, value: float | None) -> Message:
    if value is None:
        return {"error": "it failed under asv"}
    prefix = _PREFIX.match(name.rpartition(".")[2])
    if prefix and _TYPES[prefix[0].lower()] == "time":
        return {"step_time": value}
    by_name = _TYPES[prefix[0].lower()] if prefix else "track"
    return {"type": definition.type or by_name, "unit": definition.unit, "value": value}


def _is_of_other_code(row: _Row, definition: _Definition) -> bool:
    """asv leaves out a result that an earlier text of the benchmark gave."""
    current = (definition.version, *definition.version_alts)
    return bool(row.version and definition.version) and row.version not in current


def _definition_of(name: str, file: Path) -> _Definition:
    """Only benchmarks.json, above the machine's folder, has a `track_` benchmark's unit."""
    listed = file.absolute().parent.parent / "benchmarks.json"
    if not listed.is_file():
        return _Definition()
    definitions = _definitions_in(listed, listed.stat().st_mtime_ns)
    return checked(_Definition, definitions.get(name, {}), f"{listed}: {name}")


@lru_cache(maxsize=1)
def _definitions_in(file: Path, _modified: int) -> dict[str, Any]:
    document = parse_json(read_text(file, LARGEST_MIB), file, DEEPEST)
    return document if isinstance(document, dict) else {}


IMPORTER = Importer("asv", results_in)
