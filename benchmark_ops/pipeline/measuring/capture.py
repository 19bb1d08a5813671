"""The part of `measure` that captures a case's trace."""

import gzip
import logging
import time
import zlib

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.commands import CommandSubject
from benchmark_ops.measure.distributed.hosts import Hosts
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.stepping import TRACED_STEPS
from benchmark_ops.measure.subjects import KEPT
from benchmark_ops.pipeline.measuring.kept_files import keep_files
from benchmark_ops.pipeline.measuring.setting import setting_of, subject_for
from benchmark_ops.records import Capture, Profile, Result, Samples
from benchmark_ops.storage.disks import check_cause
from benchmark_ops.storage.runs import Run, intact_record
from benchmark_ops.storage.store import Store

log = logging.getLogger(__name__)


def can_be_traced(run: Run, result: Result) -> bool:
    benchmark = run.suite.benchmark[result.benchmark]
    has_steps = benchmark.model or (benchmark.python and "step_time" in result.metrics)
    return result.status == "ok" and bool(has_steps or benchmark.perfzero.profiler_windows)


def capture_trace(run: Run, result: Result, bench: Bench, hosts: Hosts) -> None:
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
    trials = samples.trials
    has_windows = run.suite.benchmark[result.benchmark].perfzero.profiler_windows
    if not (warmup := max(trial.warmup_steps for trial in trials)) and not has_windows:
        return  # its `step_time` is a number of its own
    log.info("trace: %s", result.title)
    started = time.monotonic()
    try:
        subject = subject_for(setting_of(run, result, bench, hosts))
        assert not isinstance(subject, CommandSubject)
        with bench.rig(subject.parent, subject.gpus) as rig:
            file = rig.scratch / "trace.json"
            if not (categories := subject.trace(rig, result.metrics, warmup, file)):
                return  # it uses no framework that we can profile
            trace = gzip.compress(file.read_bytes(), 3)
            if not run.store.create(trace_key, trace) and not _is_whole(run.store, trace_key):
                run.store.replace(trace_key, trace)
            keep_files(run.store, f"{result.artifacts}", rig.scratch / KEPT, None)
        steps, seconds = TRACED_STEPS if warmup else 1, time.monotonic() - started
        capture = Capture(steps=steps, kernel_categories=categories, seconds=seconds)
    except CaseFailed as failure:
        check_cause(failure, bench.folder)
        capture = Capture(error=bench.scrub(str(failure)))
    content = capture.model_dump_json().encode()
    if not run.store.create(key, content) and not intact_record(run.store, key, Capture):
        run.store.replace(key, content)


def _is_whole(store: Store, trace_key: str) -> bool:
    try:
        return bool(gzip.decompress(store.read(trace_key)))
    except (FileNotFoundError, EOFError, gzip.BadGzipFile, zlib.error):
        return False
