"""Reads github-action-benchmark's history: data.js, or the same as a JSON file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from benchmark_ops.compat.base import DEEPEST, Importer, OldResult, Origin
from benchmark_ops.compat.documents import checked, parse_json
from benchmark_ops.compat.harnesses.cases import Milliseconds, Part, metric_of, result_of
from benchmark_ops.errors import BadInput
from benchmark_ops.metrics import standard
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.metrics.units import factor
from benchmark_ops.records import LARGEST_NUMBER, Direction, MetricSpec, Result
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.suite.cases import make_case
from benchmark_ops.worker.harnesses.google_runs import replies_in

_SUITE = "github-action-benchmark"
_START = "window.BENCHMARK_DATA"
_KINDS = {"pytest": "pytest", "googlecpp": "google_benchmark"}
_DIRECTIONS: dict[str, Direction] = {
    "customBiggerIsBetter": "higher",
    "customSmallerIsBetter": "lower",
}


class _Commit(Part):
    id: str


class _Bench(Part):
    name: Annotated[str, Field(min_length=1)]
    # Google Benchmark's fits of complexity have none.
    value: Annotated[float, Field(strict=False, gt=-LARGEST_NUMBER, lt=LARGEST_NUMBER)] | None = (
        None
    )
    unit: str = ""


class _Entry(Part):
    commit: _Commit
    benchmarkCommit: _Commit | None = None
    date: Milliseconds
    tool: str
    benches: list[_Bench]


class _File(Part):
    entries: dict[str, list[_Entry]]


def document_in(text: str, file: Path) -> Any:
    before, equals, data = text.partition("=")
    if before.strip() != _START:
        return None
    # Blanks in its place, so that a fault's line and column are the file's.
    blanks = "".join(letter if letter.isspace() else " " for letter in before + equals)
    document = parse_json(blanks + data.rstrip().removesuffix(";"), file, DEEPEST)
    checked(_File, document, file)
    return document | {"lastUpdate": None}


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, dict) or not {"lastUpdate", "entries"} <= document.keys():
        return None
    results = []
    for chart, entries in checked(_File, document, file).entries.items():
        for position, entry in enumerate(entries):
            commit = entry.benchmarkCommit or entry.commit
            origin = Origin(_KINDS.get(entry.tool), commit.id, chart)
            started: Any = entry.date
            for result in _results_of(entry, f"{file}: entries.{chart}.{position}"):
                results.append(OldResult(_SUITE, result, started, origin=origin))
    return results


def _results_of(entry: _Entry, where: str) -> Iterator[Result]:
    values = [(bench, bench.value) for bench in entry.benches if bench.value is not None]
    if entry.tool == "pytest":  # the action keeps calls a second
        for bench, value in values:
            yield result_of("pytest", bench.name, {"step_time": 1 / value if value > 0 else 0})
    elif entry.tool == "googlecpp":
        rows = []
        for bench, value in values:
            seconds = _seconds_in(bench.unit)
            if seconds is None:
                raise BadInput(f"{where}: {bench.name} is in {bench.unit!r}, which is no time")
            rows.append({"name": bench.name, "real_time": value * seconds, "time_unit": "s"})
        for name, reply in replies_in(rows).items():
            yield result_of("google_benchmark", name, reply)
    else:
        for bench, value in values:
            yield _other_result(bench, value, _DIRECTIONS.get(entry.tool))


def _other_result(bench: _Bench, value: float, better: Direction | None) -> Result:
    """Of a tool that no kind runs, so each of its names is a benchmark."""
    seconds = _seconds_in(bench.unit)
    if seconds and better != "higher":
        name, metric = "step_time", metric_of(standard.MAIN_TIME, value * seconds)
    else:
        unit = bench.unit or None
        spec = MetricSpec(
            unit=unit, better=better or direction_of(bench.name, unit), role="primary"
        )
        name, metric = "value", metric_of(spec, value)
    case = make_case(bench.name, DEFAULT_ENVIRONMENT, {})
    return Result(**dict(case), status="ok", trials=1, metrics={name: metric}, deciding=(name,))


def _seconds_in(unit: str) -> float | None:
    return factor(unit.removesuffix("/iter").removesuffix("/op"), "s")


IMPORTER = Importer("github-action-benchmark", results_in, (".js",), document_in)
