"""The part of `measure` that captures a case's trace."""

import gzip
import logging
import time
import zlib

from benchmark_ops.disk.space import check_cause
from benchmark_ops.pipeline.execution.runners import runner_for
from benchmark_ops.pipeline.recording.kept_files import keep_files
from benchmark_ops.records import Capture, Profile, Result, Samples
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.runner import KEPT
from benchmark_ops.runtime.stepping import TRACED_STEPS
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.storage.runs import Run, intact_record
from benchmark_ops.storage.store import Store

log = logging.getLogger(__name__)

_GZIP_LEVEL = 3  # traces are large, and higher levels cost much time for little room


def capture_trace(run: Run, result: Result, pool: WorkerPool, hosts: Hosts) -> None:
    """Store a trace of the case, or why there is none. Either way, its timing stands."""
    if not _needs_trace(run.store, result):
        return
    samples = intact_record(run.store, f"{result.artifacts}/samples.json", Samples)
    if not samples:
        log.warning(
            "no trace of %s: its samples, which tell its warm-up, are damaged", result.title
        )
        return
    warmup_steps = max(trial.warmup_steps for trial in samples.trials)
    log.info("trace: %s", result.title)
    try:
        capture = _trace(run, result, pool, hosts, warmup_steps)
    except CaseFailed as failure:
        check_cause(str(failure), pool.folder)
        capture = Capture(error=pool.scrub(str(failure)))
    if capture is None:
        return
    key = _capture_key(result)
    content = capture.model_dump_json().encode()
    if not run.store.create(key, content) and not intact_record(run.store, key, Capture):
        run.store.replace(key, content)


def _needs_trace(store: Store, result: Result) -> bool:
    if intact_record(store, f"{result.artifacts}/profile.json", Profile):
        return False
    earlier = intact_record(store, _capture_key(result), Capture)
    if earlier is None:
        return True
    return not earlier.error and not _is_whole(store, _trace_key(result))


def _trace(
    run: Run, result: Result, pool: WorkerPool, hosts: Hosts, warmup_steps: int
) -> Capture | None:
    """Store the trace and return its record, or None if it has nothing that we can profile.

    It has a process of its own, since a profiler slows the steps.
    """
    started = time.monotonic()
    with runner_for(run, result, pool, hosts) as runner:
        scratch = runner.context.scratch
        file = scratch / "trace.json"
        categories = runner.trace(result, warmup_steps, file)
        if not categories:
            return None
        key = _trace_key(result)
        trace = gzip.compress(file.read_bytes(), _GZIP_LEVEL)
        if not run.store.create(key, trace) and not _is_whole(run.store, key):
            run.store.replace(key, trace)
        keep_files(run.store, f"{result.artifacts}", scratch / KEPT, None)
    steps = TRACED_STEPS if warmup_steps else 1
    return Capture(steps=steps, kernel_categories=categories, seconds=time.monotonic() - started)


def _capture_key(result: Result) -> str:
    return f"{result.artifacts}/capture.json"


def _trace_key(result: Result) -> str:
    return f"{result.artifacts}/trace.json.gz"


def _is_whole(store: Store, trace_key: str) -> bool:
    try:
        return bool(gzip.decompress(store.read(trace_key)))
    except (FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
        return False
