"""Reads the JSON that a Google Benchmark program writes."""

from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from benchmark_ops.compat.base import Importer, OldResult, Origin
from benchmark_ops.compat.documents import checked
from benchmark_ops.compat.harnesses.cases import Part, hardware_named, result_of
from benchmark_ops.errors import BadInput
from benchmark_ops.worker.harnesses.google_runs import replies_in

_KIND = "google_benchmark"
# What teams give to --benchmark_context, since the library records no commit itself.
_COMMIT_KEYS = ("commit", "commit_hash", "git_commit", "git_hash", "git_sha", "revision")


class _Cache(Part):
    size: int


class _Context(Part):
    date: str | None = None
    host_name: str | None = None
    executable: str = ""
    num_cpus: int | None = None
    caches: list[_Cache] = []


class _Row(Part):
    name: str
    run_name: str = ""
    aggregate_name: str | None = None
    family_index: int = 0
    per_family_instance_index: int = 0
    real_time: float = 0
    cpu_time: float = 0
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_message: str = ""
    skip_message: str = ""


class _File(Part):
    context: _Context
    benchmarks: list[_Row]


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, dict) or not {"context", "benchmarks"} <= document.keys():
        return None
    context = checked(_File, document, file).context
    try:
        replies = replies_in(document["benchmarks"])
    except KeyError as key:
        raise BadInput(f"{file}: benchmarks: one of them has no {key}") from None
    except (TypeError, OverflowError, ValueError):
        raise BadInput(f"{file}: benchmarks: a counter is not a number in every run") from None
    commits = [str(document["context"][key]) for key in _COMMIT_KEYS if key in document["context"]]
    program = PurePosixPath(context.executable).name or None
    origin = Origin(_KIND, next(iter(commits), None), host=context.host_name, program=program)
    started, hardware = _time_in(context.date, file), _hardware(context)
    return [
        OldResult(
            "google-benchmark", result_of(_KIND, name, reply), started, None, hardware, origin
        )
        for name, reply in replies.items()
    ]


def _time_in(text: str | None, file: Path) -> datetime | None:
    try:  # early versions wrote 2015/03/17-18:40:25
        return datetime.fromisoformat(text.replace("/", "-")) if text else None
    except ValueError:
        raise BadInput(f"{file}: context.date: {text!r} is no date") from None


def _hardware(context: _Context) -> str | None:
    """The file names no model. Its caches tell most apart, and its clock rate is not steady."""
    sizes = "/".join(f"{cache.size // 1024}" for cache in context.caches)
    model = f"a CPU with caches of {sizes} KiB" if sizes else "a CPU"
    return hardware_named(context.num_cpus, model if context.num_cpus else None)


IMPORTER = Importer("Google Benchmark", results_in)
