"""Turns the captured traces into kernel tables. This needs no GPU."""

import gzip
import logging
import zlib

from benchmark_ops.records import Capture, Profile
from benchmark_ops.runtime.traces import top_kernels
from benchmark_ops.storage.runs import Run, intact_record, intact_records

log = logging.getLogger(__name__)


def profile(run: Run) -> None:
    for folder, capture in pending_captures(run).items():
        if capture.kernel_categories:
            log.info("profile: %s", folder.split("/")[-2])
        key = f"{folder}/profile.json"
        content = _kernel_table(run, folder, capture).model_dump_json().encode()
        if not run.store.create(key, content) and not intact_record(run.store, key, Profile):
            run.store.replace(key, content)


def pending_captures(run: Run) -> dict[str, Capture]:
    """Return the captures that have no sound kernel table yet, by their folders."""
    keys = run.store.keys(f"{run.folder}/cases")
    tables = [key for key in keys if key.endswith("/profile.json")]
    finished = {_folder_of(key) for key, _ in intact_records(run.store, tables, Profile)}
    captures = [key for key in keys if key.endswith("/capture.json")]
    pending = [key for key in captures if _folder_of(key) not in finished]
    return {
        _folder_of(key): capture for key, capture in intact_records(run.store, pending, Capture)
    }


def _folder_of(key: str) -> str:
    return key.rpartition("/")[0]


def _kernel_table(run: Run, folder: str, capture: Capture) -> Profile:
    if capture.error:
        return Profile(error=capture.error)
    profile = Profile(seconds=capture.seconds, functions=capture.functions)
    if not capture.kernel_categories:
        return profile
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
        return profile.model_copy(update={"trace": trace, "error": f"unreadable trace: {error!r}"})
    return profile.model_copy(update={"trace": trace, "kernels": kernels})
