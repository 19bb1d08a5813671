"""Reads the protobuf files that `tf.test.Benchmark.report_benchmark` writes."""

import functools
from typing import Any

from google.protobuf.message import DecodeError

from benchmark_ops.records.protobuf import message_classes
from benchmark_ops.runtime.processes.failures import CaseFailed

# TensorFlow's test_log.proto, as far as a benchmark fills it.
_MESSAGES = {
    "Entries": ["repeated Entry entry = 1"],
    "Entry": [
        "string name = 1",
        "int64 iters = 2",
        "double cpu_time = 3",
        "double wall_time = 4",
        "double throughput = 5",
        "repeated Extra extras = 6",
        "repeated Metric metrics = 7",
    ],
    "Extra": ["string name = 1", "Value value = 2"],
    "Value": ["double double_value = 1", "string string_value = 2"],
    "Metric": ["string name = 1", "double value = 2", "Bound min_value = 3", "Bound max_value = 4"],
    "Bound": ["double value = 1"],
}


def read_reports(content: bytes) -> list[dict[str, Any]]:
    """Return each report as PerfZero's `benchmark_result`, without the fields that it left out."""
    try:
        entries = _entries_class().FromString(content).entry
    except DecodeError:
        raise CaseFailed("failed", "a file from report_benchmark is damaged") from None
    if not all(entry.name for entry in entries):
        raise CaseFailed("failed", "a report from report_benchmark has no name")
    reports = []
    for entry in entries:
        report = {field.name: value for field, value in entry.ListFields()}
        report["extras"] = [
            {"name": extra.name, "value": value}
            for extra in sorted(entry.extras, key=lambda extra: extra.name)
            for _, value in extra.value.ListFields()
        ]
        report["metrics"] = [_metric(metric) for metric in entry.metrics]
        reports.append(report)
    return reports


def _metric(message: Any) -> dict[str, Any]:
    metric = {"name": message.name, "value": message.value}
    for bound in ("min_value", "max_value"):
        if message.HasField(bound):
            metric[bound] = getattr(message, bound).value
    return metric


@functools.cache
def _entries_class() -> Any:
    return message_classes("test_log.proto", _MESSAGES)["Entries"]
