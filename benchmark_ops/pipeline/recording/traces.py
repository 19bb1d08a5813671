"""The part of `measure` that captures a case's trace."""

import gzip
import logging
import time
import zlib

from benchmark_ops.disk.space import check_cause
from benchmark_ops.pipeline.execution.runners import open_runner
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


def capture_trace(run: Run, result: Result, pool: WorkerPool, hosts: Hosts) -> None:
    """In a process of its own, since a profiler slows the steps. If it fails, the timing stands."""
    key, trace_key = f"{result.artifacts}/capture.json", f"{result.artifacts}/trace.json.gz"
    if intact_record(run.store, f"{result.artifacts}/profile.json", Profile):
        return
    earlier = intact_record(run.store, key, Capture)
    if earlier and (earlier.error or _is_whole(run.store, trace_key)):
        return
    if not (samples := intact_record(run.store, f"{result.artifacts}/samples.json", Samples)):
        log.warning(
            "no trace of %s: its samples, which tell its warm-up, are damaged", result.title
        )
        return
    warmup = max(trial.warmup_steps for trial in samples.trials)
    log.info("trace: %s", result.title)
    started = time.monotonic()
    try:
        with open_runner(run, result, pool, hosts) as runner:
            context = runner.context
            file = context.scratch / "trace.json"
            categories = runner.trace(result, warmup, file)
            if not categories:
                return  # there is nothing in it that we can profile
            trace = gzip.compress(file.read_bytes(), 3)
            if not run.store.create(trace_key, trace) and not _is_whole(run.store, trace_key):
                run.store.replace(trace_key, trace)
            keep_files(run.store, f"{result.artifacts}", context.scratch / KEPT, None)
        steps, seconds = TRACED_STEPS if warmup else 1, time.monotonic() - started
        capture = Capture(steps=steps, kernel_categories=categories, seconds=seconds)
    except CaseFailed as failure:
        check_cause(failure, pool.folder)
        capture = Capture(error=pool.scrub(str(failure)))
    content = capture.model_dump_json().encode()
    if not run.store.create(key, content) and not intact_record(run.store, key, Capture):
        run.store.replace(key, content)


def _is_whole(store: Store, trace_key: str) -> bool:
    try:
        return bool(gzip.decompress(store.read(trace_key)))
    except (FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
        return False
