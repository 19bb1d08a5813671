"""Finds the large files of old runs that no result, trend or verdict depends on."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from benchmark_ops.records import Request
from benchmark_ops.storage.runs import read_records
from benchmark_ops.storage.store import Store


class Prunable(NamedTuple):
    key: str
    kind: str
    size: int


def prunable(store: Store, before: datetime, suite: str | None) -> Iterator[Prunable]:
    """Of runs that were summarized. An unfinished one may yet be resumed."""
    below = f"/{suite}" if suite else ""
    sizes = store.sizes(f"runs{below}")
    summarized = {"/".join(key.split("/")[1:3]) for key in store.keys(f"summaries{below}")}
    keys = [key for run in summarized if (key := f"runs/{run}/request.json") in sizes]
    requests = zip(keys, read_records(store, keys, Request), strict=True)
    old = {key.rpartition("/")[0] for key, request in requests if request.started < before}
    for key, size in sizes.items():
        parts = key.split("/")
        kind = _kind(parts[3:]) if "/".join(parts[:3]) in old else None
        # A trace stays until its kernel table is made.
        if kind and (kind != "traces" or "/".join([*parts[:6], "profile.json"]) in sizes):
            yield Prunable(key, kind, size)


def _kind(parts: list[str]) -> str | None:
    match parts:
        case ["cases", _, _, "trace.json.gz"] | ["cases", _, _, "profiler_data", *_]:
            return "traces"
        case ["cases", _, _, name] | ["cases", _, _, "monitors", name] if name.endswith(".txt"):
            return "logs"
        case [name] if name.endswith(".html"):
            return "stored pages"
    return None
