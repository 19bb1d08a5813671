"""A summary as opperf's files."""

import csv
import io
import json
from typing import Any

from benchmark_ops.compat.environments import framework_version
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
    columns = NATIVE if profiler == "native" else PYTHON
    if output_format == "json":
        operators: dict[str, list[dict[str, Any]]] = {}
        for result in summary.results:
            operators.setdefault(str(result.params["operator"]), []).append(
                _json_entry(result, columns) | {"run_id": summary.run_id}
            )
        return json.dumps(operators, indent=4, sort_keys=True)
    headings = [heading for heading, _, _ in columns]
    rows = [
        {"Operator": result.params["operator"], "Inputs": _inputs_text(result)}
        | {heading: _figure(result, metric) for heading, _, metric in columns}
        for result in summary.results
    ]
    order = (
        ["Operator", "Inputs", *headings]
        if profiler == "native"
        else ["Operator", *headings, "Inputs"]
    )
    if output_format == "md":
        lines: list[list[Any]] = [
            order,
            [":---:"] * len(order),
            *(["---" if row[key] is None else row[key] for key in order] for row in rows),
        ]
        table = "\n".join(
            f"| {' | '.join(inert_in_markdown(str(cell)) for cell in line)} |" for line in lines
        )
        return f"# Runtime Features\n{_features(summary)}\n\n# Benchmark Results\n{table}\n"
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow([*order, "Status", "Cause"])
    for row, result in zip(rows, summary.results, strict=True):
        writer.writerow(
            map(inert_in_spreadsheets, [*(row[key] for key in order), result.status, result.cause])
        )
    return text.getvalue()


def _json_entry(result: Result, columns: list[tuple[str, str, str]]) -> dict[str, Any]:
    device = str(result.params.get("device", "cpu:0")).replace(":", "/")
    figures = {
        f"{key}_{device if metric == 'peak_memory' else result.params['operator']}": figure
        for _, key, metric in columns
        if (figure := _figure(result, metric)) is not None
    }
    context = {
        "dtype": result.params.get("dtype", "float32"),
        "status": result.status,
        "cause": result.cause,
    }
    if result.provenance:
        context |= {
            "hardware": result.provenance.hardware.kind,
            "version": framework_version(result),
        }
    return {"inputs": result.params["inputs"], **figures, **context}


def _figure(result: Result, metric: str) -> float | None:
    """In milliseconds or bytes. The `python` profiler's times are forward and backward together."""
    names = [f"forward_{metric}", f"backward_{metric}"] if metric.startswith("time") else [metric]
    values = [
        value
        for name in names
        if name in result.metrics and (value := result.metrics[name].value) is not None
    ]
    if not values:
        return None
    return int(values[0]) if metric == "peak_memory" else float(f"{1000 * sum(values):.5g}")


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
        "version": framework_version(measured),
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
