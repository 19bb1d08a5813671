"""Reads the protobuf files that `tf.test.Benchmark.report_benchmark` writes."""

import functools
from typing import Any

from google.protobuf import descriptor_pb2, json_format, message_factory
from google.protobuf.message import DecodeError

from benchmark_ops.runtime.processes.failures import CaseFailed

# TensorFlow's test_log.proto, as far as a benchmark fills it: each message's fields by number.
_MESSAGES = {
    "Entries": ["repeated Entry entry"],
    "Entry": [
        *("string name", "int64 iters", "double cpu_time", "double wall_time", "double throughput"),
        *("repeated Extra extras", "repeated Metric metrics"),
    ],
    "Extra": ["string name", "Value value"],
    "Value": ["double double_value", "string string_value"],
    "Metric": ["string name", "double value", "Bound min_value", "Bound max_value"],
    "Bound": ["double value"],
}


def read_reports(content: bytes) -> list[dict[str, Any]]:
    """In the shape of PerfZero's `benchmark_result`. A field that was not reported is absent."""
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
        report["metrics"] = [
            {"name": metric.name, "value": metric.value}
            | {
                k: getattr(metric, k).value
                for k in ("min_value", "max_value")
                if metric.HasField(k)
            }
            for metric in entry.metrics
        ]
        reports.append(report)
    return reports


@functools.cache
def _entries_class() -> Any:
    def field(number: int, declaration: str) -> dict[str, object]:
        *repeated, kind, name = declaration.split()
        typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
        label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
        return {"name": name, "number": number, "label": label, **typed}

    messages = [
        {"name": name, "field": [field(*numbered) for numbered in enumerate(fields, 1)]}
        for name, fields in _MESSAGES.items()
    ]
    file = {"name": "test_log.proto", "message_type": messages}
    file |= {"syntax": "editions", "edition": "EDITION_2023"}  # in which text must be UTF-8
    described = json_format.ParseDict(file, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([described])["Entries"]
