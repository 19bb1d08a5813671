"""Turns the captured traces into kernel tables. This needs no GPU."""

import gzip
import logging
import zlib

from benchmark_ops.records import Capture, Profile
from benchmark_ops.runtime.traces import top_kernels
from benchmark_ops.storage.runs import Run, intact_records

log = logging.getLogger(__name__)


def profile(run: Run) -> None:
    keys = run.store.keys(f"{run.folder}/cases")
    tables = [key for key in keys if key.endswith("/profile.json")]
    done = {key.rpartition("/")[0] for key, _ in intact_records(run.store, tables, Profile)}
    captures = [key for key in keys if key.endswith("/capture.json")]
    pending = [key for key in captures if key.rpartition("/")[0] not in done]
    for key, capture in intact_records(run.store, pending, Capture):
        folder = key.rpartition("/")[0]
        log.info("profile: %s", folder.split("/")[-2])
        write = run.store.replace if f"{folder}/profile.json" in tables else run.store.create
        table = _kernel_table(run, folder, capture)
        write(f"{folder}/profile.json", table.model_dump_json().encode())


def _kernel_table(run: Run, folder: str, capture: Capture) -> Profile:
    if capture.error:
        return Profile(error=capture.error)
    trace = f"{folder}/trace.json.gz"
    try:
        kernels = top_kernels(gzip.decompress(run.store.read(trace)), capture)
    except (
        ValueError,
        KeyError,
        EOFError,
        FileNotFoundError,
        gzip.BadGzipFile,
        zlib.error,
    ) as error:
        return Profile(trace=trace, seconds=capture.seconds, error=f"unreadable trace: {error!r}")
    return Profile(trace=trace, seconds=capture.seconds, kernels=kernels)
