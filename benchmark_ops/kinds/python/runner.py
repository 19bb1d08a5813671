"""A trial of a `python` benchmark, and its profiled pass."""

import json
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmark_ops.kinds.python import arguments
from benchmark_ops.kinds.python.benchmark import PythonBenchmark
from benchmark_ops.kinds.python.executions import (
    EXECUTIONS,
    Execution,
    Executions,
    new_folder,
    sampled_usage,
)
from benchmark_ops.kinds.python.keys import windows_in
from benchmark_ops.kinds.python.readings import Readings, from_reports, from_returned
from benchmark_ops.kinds.python.reports import read_reports
from benchmark_ops.metrics import standard
from benchmark_ops.records import CallProfile, Case, Result, TrialSamples
from benchmark_ops.runtime.call_stacks import profile_of
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.machine.devices import threads_for
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.runner import KEPT
from benchmark_ops.runtime.stepping import TRACED_STEPS, Steps, step_until_steady
from benchmark_ops.runtime.stepping_runner import SteppingRunner
from benchmark_ops.runtime.worker_pool import Parent
from benchmark_ops.worker.channel import Message

_REPORT_PREFIX = "proto_"
_PROFILED_SECONDS = 0.25


class PythonRunner(SteppingRunner):
    def __init__(self, benchmark: PythonBenchmark, setup: CaseSetup) -> None:
        super().__init__(setup)
        self.fewest_steps = benchmark.steps or 0
        self._benchmark = benchmark
        self._options = benchmark.perfzero
        self._data_dir = next(iter(setup.data_folders()), None)
        preload = setup.listing.preload if setup.listing else ()
        self.parent = Parent(("", *preload), threads_for(None, setup.environment))
        self._first_names: set[str] = set()
        self._has_framework = True  # until a profile shows that there are no kernels to trace
        self._executions: list[Execution] = []

    def run_trial(self, case: Case) -> Observation:
        steps = None
        with self._trial() as trial:
            ready = trial.ask()
            if ready["is_class"]:
                readings, seconds = self._execute(trial, ready["frameworks"])
            else:
                reply = trial.ask_timed(self._function_call(), times_itself=True)
                readings = from_returned(reply.get("metrics", {}), self._benchmark.metrics)
                seconds = reply["seconds"]
                if reply.get("has_steps"):
                    monitor = self.context.monitor
                    steps = step_until_steady(trial, monitor, self.span, self.fewest_steps)
            usage = trial.finish()
        if steps:
            readings.values["step_time"] = statistics.fmean(steps.steady) / steps.calls
            readings.specs["step_time"] = standard.MAIN_TIME
        else:
            usage["wall_time"] = seconds
        if self.context.monitor.peak_gpu_memory:
            usage["peak_gpu_memory"] = self.context.monitor.peak_gpu_memory
        usage = {name: value for name, value in usage.items() if name not in readings.specs}
        usage_specs = standard.USAGE_OF_STEPS if steps else standard.USAGE
        self._first_names = self._first_names or set(readings.specs)
        uneven = ", ".join(sorted(self._first_names ^ readings.specs.keys()))
        return Observation(
            TrialSamples(values=readings.values | usage, **_step_samples(steps, seconds)),
            readings.specs | {name: usage_specs[name] for name in usage},
            missing=readings.missing,
            lowest_hits=readings.lowest,
            note=f"only some trials gave {uneven}" if uneven else None,
            labels=readings.labels,
            broken_bounds=tuple(readings.broken_bounds()),
            own_share=None if steps else trial.own_share,
        )

    @contextmanager
    def ready_trial(self) -> Iterator[Trial]:
        with self._trial() as trial:
            trial.ask()
            trial.ask(self._function_call())
            yield trial

    def speeds(self, step_time: float) -> Observation:
        samples = TrialSamples(values={"step_time": step_time})
        return Observation(samples, {"step_time": standard.MAIN_TIME})

    def profile_calls(self, case: Case) -> CallProfile | None:
        with self.hooks.around_trial(), self._trial() as trial:
            request = self._function_call()
            if trial.ask()["is_class"]:
                folder = new_folder(self.context.scratch / "profiled", None)
                request = self._method_call(folder, str(folder), None)
            reply = trial.ask(request | {"do": "profile_call", "call": request["do"]})
            if reply.get("has_steps"):
                reply = trial.ask({"do": "profile_steps", "seconds": _PROFILED_SECONDS})
            trial.finish()
        self._has_framework = reply["has_framework"]
        return profile_of([reply["profile"]])

    def trace(self, result: Result | None, warmup_steps: int, file: Path) -> tuple[str, ...]:
        windows = self._options.profiler_windows
        if not windows and not (warmup_steps and self._has_framework):
            return ()  # without steps, its `step_time` is a number of its own
        with self._trial() as trial:
            if trial.ask()["is_class"]:
                if not windows:
                    return ()
                folder = new_folder(self.context.scratch / "profiled", None)
                profiler = {
                    "windows": windows_in(windows),
                    "folder": str(self.context.scratch / KEPT / "profiler_data"),
                    "path": str(file),
                }
                reply = trial.ask(self._method_call(folder, str(folder), profiler))
            else:
                if not trial.ask(self._function_call()).get("has_steps"):
                    return ()
                trial.ask({"do": "steps", "count": min(warmup_steps, 100)})
                reply = trial.ask({"do": "trace", "count": TRACED_STEPS, "path": str(file)})
        return tuple(reply["kernel_categories"])

    def _trial(self) -> Trial:
        job = {"session": "python.calls", "target": self._benchmark.python}
        return Trial(self.context, job, self._benchmark.timeout)

    def _function_call(self) -> Message:
        params = self.setup.case.params
        own = arguments.for_function(params, self._data_dir)
        if address := self.context.of_server:
            own["offered"] |= {"port": int(address["port"]), "url": address["url"]}
        return {"do": "call_function", **own}

    def _method_call(self, folder: Path, output_dir: str, profiler: Message | None) -> Message:
        setup = self.setup
        return {
            "do": "call_method",
            "report_prefix": str(folder / _REPORT_PREFIX),
            "profiler": profiler,
        } | arguments.for_class(
            setup.case.params, self._data_dir, self._options, setup.pool.folder, output_dir
        )

    def _execute(self, trial: Trial, builds: dict[str, str]) -> tuple[Readings, float]:
        options, kept = self._options, self.context.scratch / KEPT
        if options.output_dir:
            folder = new_folder(self.setup.pool.folder / options.output_dir, options.execution_id)
        else:  # the last trial's goes to the store
            shutil.rmtree(kept / "output", ignore_errors=True)
            folder = new_folder(kept / "output", options.execution_id)
        scratch = options.scratch_url and f"{options.scratch_url.rstrip('/')}/{folder.name}"
        inbox = new_folder(
            self.context.scratch / "reports", None
        )  # the class may delete its own folder
        facts: dict[str, Any] = {"started": time.time(), "usage": []}
        try:
            with sampled_usage(self.context.worker.pid, facts["usage"]):
                request = self._method_call(inbox, scratch or str(folder), None)
                reply = trial.ask_timed(request, times_itself=False)
            files = sorted(inbox.iterdir())
            if not (reports := [r for file in files for r in read_reports(file.read_bytes())]):
                raise CaseFailed("failed", f"{reply['method']} never called report_benchmark")
            readings = from_reports(reports, reply["method"])
            is_wrong = readings.broken_bounds() or readings.missing
            facts |= {"reports": json.dumps(reports), "is_wrong": bool(is_wrong)}
            facts["seconds"] = reply["seconds"]
            return readings, reply["seconds"]
        finally:
            shutil.copytree(inbox, folder, dirs_exist_ok=True)
            self._executions.append(Execution(folder=str(folder), frameworks=builds, **facts))
            kept.mkdir(exist_ok=True)
            record = Executions(executions=tuple(self._executions))
            (kept / EXECUTIONS).write_text(record.model_dump_json())


def _step_samples(steps: Steps | None, build_time: float) -> dict[str, Any]:
    if not steps:
        return {}
    times = (steps.times[0], *(time / steps.calls for time in steps.times[1:]))
    return {"step_times": times, "warmup_steps": steps.warmup, "build_time": build_time}
