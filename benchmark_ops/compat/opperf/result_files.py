"""A summary as opperf's files."""

import csv
import io
import json
from typing import Any

from benchmark_ops.compat.environments import framework_packages
from benchmark_ops.records import Result, Summary
from benchmark_ops.report.text import inert_in_markdown, inert_in_spreadsheets

# Each profiler's columns: the heading, the JSON key's start, and our metric.
NATIVE = [
    ("Max Mem Usage (Storage) (Bytes)", "max_storage_mem_alloc", "peak_memory"),
    ("Avg Forward Time (ms)", "avg_time_forward", "forward_time"),
    ("Avg. Backward Time (ms)", "avg_time_backward", "backward_time"),
]
PYTHON = [
    ("Avg Time (ms)", "avg_time", "time"),
    *((f"P{n} Time (ms)", f"p{n}_time", f"time_p{n}") for n in (50, 90, 99)),
]


def to_file(summary: Summary, output_format: str, profiler: str) -> str:
    """Return the file's text, in the layout of one of opperf's two profilers."""
    columns = NATIVE if profiler == "native" else PYTHON
    if output_format == "json":
        return _as_json(summary, columns)
    figures = [heading for heading, _, _ in columns]
    if profiler == "native":
        headings = ["Operator", "Inputs", *figures]
    else:
        headings = ["Operator", *figures, "Inputs"]
    rows = []
    for result in summary.results:
        cells = {"Operator": result.params["operator"], "Inputs": _inputs_text(result)}
        cells |= {heading: _figure(result, metric) for heading, _, metric in columns}
        rows.append([cells[heading] for heading in headings])
    if output_format == "md":
        return _as_markdown(summary, headings, rows)
    return _as_csv(summary, headings, rows)


def _as_json(summary: Summary, columns: list[tuple[str, str, str]]) -> str:
    operators: dict[str, list[dict[str, Any]]] = {}
    for result in summary.results:
        entry = _json_entry(result, columns) | {"run_id": summary.run_id}
        operators.setdefault(str(result.params["operator"]), []).append(entry)
    return json.dumps(operators, indent=4, sort_keys=True)


def _as_markdown(summary: Summary, headings: list[str], rows: list[list[Any]]) -> str:
    lines = []
    for row in [headings, [":---:"] * len(headings), *rows]:
        cells = ["---" if cell is None else str(cell) for cell in row]
        lines.append(f"| {' | '.join(map(inert_in_markdown, cells))} |")
    table = "\n".join(lines)
    return f"# Runtime Features\n{_features(summary)}\n\n# Benchmark Results\n{table}\n"


def _as_csv(summary: Summary, headings: list[str], rows: list[list[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*headings, "Status", "Cause"])
    for row, result in zip(rows, summary.results, strict=True):
        writer.writerow(map(inert_in_spreadsheets, [*row, result.status, result.cause]))
    return text.getvalue()


def _json_entry(result: Result, columns: list[tuple[str, str, str]]) -> dict[str, Any]:
    device = str(result.params.get("device", "cpu:0")).replace(":", "/")
    figures = {}
    for _, key, metric in columns:
        ending = device if metric == "peak_memory" else result.params["operator"]
        figure = _figure(result, metric)
        if figure is not None:
            figures[f"{key}_{ending}"] = figure
    context = {
        "dtype": result.params.get("dtype", "float32"),
        "status": result.status,
        "cause": result.cause,
    }
    if result.provenance:
        context |= {
            "hardware": result.provenance.hardware.kind,
            "version": _version(result),
        }
    return {"inputs": result.params["inputs"], **figures, **context}


def _figure(result: Result, metric: str) -> float | None:
    """Return the metric in milliseconds or bytes, or None if it was not measured."""
    names = [metric]
    if metric.startswith("time"):  # the `python` profiler times forward and backward together
        names = [f"forward_{metric}", f"backward_{metric}"]
    readings = [result.metrics[name].value for name in names if name in result.metrics]
    values = [value for value in readings if value is not None]
    if not values:
        return None
    if metric == "peak_memory":
        return int(values[0])
    return float(f"{1000 * sum(values):.5g}")


def _version(result: Result) -> str:
    packages = framework_packages(result, result.environment)
    return ", ".join(f"{name} {version}" for name, version in packages.items())


def _inputs_text(result: Result) -> str:
    inputs = result.params["inputs"]
    assert isinstance(inputs, dict)
    return str(
        {key: tuple(value) if isinstance(value, list) else value for key, value in inputs.items()}
    )


def _features(summary: Summary) -> str:
    measured = next((result for result in summary.results if result.provenance), None)
    if not measured or not measured.provenance:
        return ""
    features = {
        "version": _version(measured),
        "hardware": measured.provenance.hardware.kind,
    }
    settings = (
        features
        | {"dtype": measured.params.get("dtype", "float32")}
        | measured.provenance.settings
        | {"device": measured.params.get("device", "cpu"), "run_id": summary.run_id}
    )
    return "\n".join(
        f"{n}. {name} : {inert_in_markdown(str(value))}"
        for n, (name, value) in enumerate(settings.items(), 1)
    )
