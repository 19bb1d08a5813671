"""Reads `perfzero_summary.json`, and rows exported from PerfZero's BigQuery table."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmark_ops.interop.old_results import OldResult
from benchmark_ops.interop.perfzero.flags import ENVIRONMENT, SUITE, class_and_method
from benchmark_ops.measure.python.readings import from_reports
from benchmark_ops.records import Result
from benchmark_ops.suite.cases import make_case


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    summaries = document if isinstance(document, list) else [document]
    if not summaries or not all(isinstance(s, dict) and "benchmark_result" in s for s in summaries):
        return None
    return list(map(_old_result, summaries))


def _old_result(summary: dict[str, Any]) -> OldResult:
    def part(name: str) -> Any:
        value = summary.get(name) or {}
        return json.loads(value) if isinstance(value, str) else value  # the table holds JSON text

    reported, info, system = map(part, ("benchmark_result", "benchmark_info", "system_info"))
    owner, method = class_and_method(reported["name"])
    arguments = json.loads(info.get("flags", {}).get("perfzero_constructor_args") or "{}")
    has_exception = info.get("has_exception") or (
        reported["wall_time"] == -1 and not reported["succeeded"]
    )
    readings = from_reports([] if has_exception else [reported], method)
    why = "it raised an exception" if has_exception else "a metric was outside its bounds"
    cause = None if reported["succeeded"] and not has_exception else why
    framework = part("ml_framework_info")
    labels = {
        "ml_framework_version": framework.get("version"),
        "ml_framework_build_label": framework.get("build_label"),
        "execution_label": info.get("execution_label"),
        **{name: system.get(name) for name in ("platform_name", "system_name")},
    }
    result = Result(
        **dict(make_case(owner, ENVIRONMENT, {"method": method} | arguments)),
        status="failed" if cause else "ok",
        cause=cause,
        trials=0 if has_exception else 1,
        metrics={
            name: metric.model_copy(update={"reason": metric.reason or "one trial has no interval"})
            for name, metric in readings.metrics.items()
        },
        labels=readings.labels | {name: text for name, text in labels.items() if text},
        node=system.get("hostname"),
        gpus=system.get("accelerator_count", 0),
        framework="tensorflow",
    )
    return OldResult(SUITE, result, _time(summary.get("execution_timestamp")), None, _kind(system))


def _time(stamp: str | float | None) -> datetime | None:
    if isinstance(stamp, str) and ":" in stamp:  # as BigQuery exports it
        return datetime.fromisoformat(stamp.removesuffix(" UTC")).replace(tzinfo=UTC)
    return datetime.fromtimestamp(float(stamp), UTC) if stamp else None


def _kind(system: dict[str, Any]) -> str | None:
    if system.get("accelerator_count"):
        return f"{system['accelerator_count']} × {system['accelerator_model']}"
    has_cpu = system.get("logical_cpu_count") and system.get("cpu_model")
    return f"{system['logical_cpu_count']} × {system['cpu_model']}" if has_cpu else None
