"""Reads dlbenchmark_result.json."""

import sys
from pathlib import Path
from typing import Any

from benchmark_ops.compat.aws.names import SUITE, UPTIME, suffix_params
from benchmark_ops.compat.base import Importer, OldResult
from benchmark_ops.errors import BadInput
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.records import Metric, Result
from benchmark_ops.redaction import shortened
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.suite.cases import make_case

_MEMORY_UNITS = {
    "cpu_memory_usage": "KiB",
    **{f"gpu_memory_usage_{statistic}": "MiB" for statistic in ("mean", "std", "max")},
}


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    """Every file has the uptime, whose key shows what stands before and after a metric's name."""
    keys = document if isinstance(document, dict) else ()
    anchors = [key for key in keys if f".{UPTIME}." in f"{key}."]
    if not anchors:
        return None
    benchmark, _, ending = anchors[0].partition(f".{UPTIME}")
    metrics = {}
    for key, value in document.items():
        name = key.removeprefix(f"{benchmark}.").removesuffix(ending)
        if key != f"{benchmark}.{name}{ending}":
            raise BadInput(f"{file}: {key!r} is not of the same task and suffix as {anchors[0]!r}")
        if type(value) not in (int, float):
            raise BadInput(f"{file}: {key!r} should be a number (got {shortened(repr(value), 60)})")
        if name != UPTIME:  # the host's, which says nothing about the benchmark
            metrics[name] = _metric(name, value)
    case = make_case(benchmark, DEFAULT_ENVIRONMENT, suffix_params(ending[1:]))
    return [OldResult(SUITE, Result(**dict(case), status="ok", trials=1, metrics=metrics))]


def _metric(name: str, value: float) -> Metric:
    is_finite = abs(value) <= sys.float_info.max
    return Metric(
        value=value if is_finite else None,
        unit=_MEMORY_UNITS.get(name),
        better=direction_of(name),
        reason="one trial has no interval" if is_finite else "the file has no finite number",
    )


IMPORTER = Importer("AWS's runner", results_in)
