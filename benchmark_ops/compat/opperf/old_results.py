"""Reads opperf's JSON, from either profiler."""

import itertools
import math
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmark_ops.compat.base import Importer, OldResult, old_provenance
from benchmark_ops.compat.documents import checked
from benchmark_ops.compat.opperf import markdown
from benchmark_ops.compat.opperf.flags import BENCHMARK, SUITE
from benchmark_ops.compat.opperf.result_files import NATIVE, PYTHON
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Metric, Params, Result, Status
from benchmark_ops.redaction import shortened
from benchmark_ops.suite.cases import make_case
from benchmark_ops.worker.operators import CATALOGUE, as_params

_GPU_MEMORY = re.compile(r"max_storage_mem_alloc_gpu/(\d+)")
_FRAMEWORKS = {"torch": "pytorch", "tensorflow": "tensorflow", "tf": "tensorflow"}


class _OwnKeys(BaseModel):
    """Only our own command writes these."""

    device: str | None = None
    dtype: str = "float32"
    hardware: str | None = None
    version: str | None = None
    status: Status | None = None
    cause: str | None = None
    run_id: str | None = None


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, dict) or not any(map(_is_operator, document.values())):
        return None
    for operator, entries in document.items():
        if not isinstance(entries, list) or not all(map(_has_inputs, entries)):
            raise BadInput(f"{file}: {operator}: this should be a list of objects with `inputs`")
    device = _device_in(document)
    return [
        _old_result(operator, entry, device, f"{file}: {operator}[{position}]")
        for operator, entries in document.items()
        for position, entry in enumerate(entries)
    ]


def _device_in(document: dict[str, list[dict[str, Any]]]) -> str:
    """Return the device, which shows only in the name of the memory figure of some entries."""
    for entry in itertools.chain.from_iterable(document.values()):
        for key in entry:
            if match := _GPU_MEMORY.fullmatch(key):
                return f"gpu:{match[1]}"
    return "cpu"


def _is_operator(entries: Any) -> bool:
    return isinstance(entries, list) and any(map(_has_inputs, entries))


def _has_inputs(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("inputs"), dict)


def _old_result(operator: str, entry: dict[str, Any], device: str, place: str) -> OldResult:
    own = checked(_OwnKeys, entry, place)
    device, hardware = own.device or device, own.hardware
    params: Params = {
        "operator": operator,
        "inputs": _as_catalogued(operator, entry["inputs"]),
        "dtype": own.dtype,
    }
    if device != "cpu":
        params["device"] = device
    package, _, version = (own.version or "").partition(",")[0].partition(" ")
    framework = _FRAMEWORKS.get(package.partition("-")[0], "mxnet")
    metrics = _metrics(operator, entry, place)
    is_timed = any(metric.value and metric.unit == "s" for metric in metrics.values())
    result = Result(
        **dict(make_case(BENCHMARK, framework, params)),
        status=own.status or ("ok" if is_timed else "failed"),
        cause=None if is_timed else own.cause or "opperf recorded no time",
        trials=int(is_timed),
        metrics=metrics,
        framework=framework,
        provenance=old_provenance(SUITE, hardware or "", {package: version} if version else {}),
    )
    return OldResult(SUITE, result, run=own.run_id, hardware=hardware)


def _as_catalogued(operator: str, inputs: Params) -> Params:
    """Return the catalogue's spelling of the same call, or else the inputs as they are."""

    def essence(given: Params) -> Params:
        return {
            key: value
            for key, value in given.items()
            if key != "like"  # ours alone: it tells a random operator the type and device
            and not (key == "axis" and value in (None, []))
            and not (key.startswith("transpose_") and value is False)
        }

    if operator in CATALOGUE:
        for catalogued in map(as_params, CATALOGUE[operator].inputs):
            if essence(catalogued) == essence(inputs):
                return catalogued
    return inputs


def _metrics(operator: str, entry: dict[str, Any], place: str) -> dict[str, Metric]:
    figures = _figures(operator, entry, place)
    if "forward_time" in figures:
        figures.setdefault("backward_time", None)
    metrics = {
        name: _metric(value, 1e-3, "s") for name, value in figures.items() if name != "peak_memory"
    }
    if "peak_memory" in figures and "hardware" in entry:
        metrics["peak_memory"] = _metric(figures["peak_memory"], 1, "B")
    elif "peak_memory" in figures:  # in kilobytes, and not always the peak
        metrics["storage_memory"] = _metric(figures["peak_memory"], 1000, "B")
    return metrics


def _figures(operator: str, entry: dict[str, Any], place: str) -> dict[str, float | None]:
    """Return the entry's figures by our metrics' names, in opperf's units."""
    figures = {}
    for key in sorted(entry):  # so that a GPU's memory comes after the host's, and wins
        name = _metric_name(key, operator)
        if not name:
            continue
        figure = entry[key]
        if type(figure) not in (int, float, type(None)) or abs(figure or 0) > 1e30:
            raise BadInput(f"{place}: {key} should be a number: {shortened(str(figure), 50)}")
        figures[name] = figure
    return figures


def _metric_name(key: str, operator: str) -> str | None:
    for _, start, name in PYTHON:
        if key == f"{start}_{operator}":
            return name
    for _, start, name in NATIVE:
        if key.startswith(f"{start}_"):  # it may end in an alias of the operator
            return name
    return None


def _metric(figure: float | None, scale: float, unit: str) -> Metric:
    if figure is None or math.isnan(figure) or figure <= 0:
        return Metric(value=None, unit=unit, better="lower", reason="opperf recorded none")
    value = float(f"{figure * scale:.15g}")
    return Metric(value=value, unit=unit, better="lower", reason="opperf records no spread")


IMPORTER = Importer(
    "opperf", results_in, suffixes=(markdown.SUFFIX,), document_in=markdown.document_in
)
