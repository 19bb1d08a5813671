"""Measures one asv benchmark that has been set up. Its time is the median of its samples."""

from __future__ import annotations

import contextlib
import math
import os
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Callable

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import Unsupported, frameworks_in_use
from benchmark_ops.worker.harnesses import VISIT_SECONDS, WARMUP_SECONDS, Subject
from benchmark_ops.worker.python.devices import wait_for_devices
from benchmark_ops.worker.turns import take_turn

_SAMPLE_IN_A_TURN = 0.001
_WARMUP_FOR_TURNS = 0.003
_ONCE = {"repeat": (1, 1, 0), "min_run_count": 1}  # so its warm-up is all of a run
_LONG_STEP = 0.1  # seconds, with its set-up: one such sample is all of a visit
_COLD_FACTOR = 1.1  # a long first call that is no slower than this needs no warm-up
_FEWEST_SAMPLES = 3  # so that their median leaves out an interrupted one
_MOST_SAMPLES = 200


def subject_of(benchmark: Any, suite_folder: Path) -> Subject:
    from asv_runner.benchmarks.time import TimeBenchmark
    from asv_runner.benchmarks.timeraw import TimerawBenchmark

    if not isinstance(benchmark, TimeBenchmark):
        return _Tracked(benchmark)
    return _Timed(benchmark, suite_folder if isinstance(benchmark, TimerawBenchmark) else None)


class _Tracked(Subject):
    def __init__(self, benchmark: Any) -> None:
        self._benchmark = benchmark

    def measure(self) -> Message:
        value = self._benchmark.do_run()
        if isinstance(value, dict) and "samples" in value:
            value = statistics.median(value["samples"])
        if value is None or isinstance(value, str):
            raise TypeError(f"it returned {value!r}, not a number")
        if math.isnan(value):
            raise Unsupported("it returned NaN, which asv takes as a skip")
        return {"type": self._benchmark.type, "unit": self._benchmark.unit, "value": float(value)}


class _Timed(Subject):
    """With `raw_imports`, each sample is a new interpreter, which imports from that folder too."""

    def __init__(self, benchmark: Any, raw_imports: Path | None) -> None:
        self._benchmark, self._raw_imports = benchmark, raw_imports
        self.is_python = raw_imports is None
        # Each set-up reads these anew, so they are set before each run.
        self._own: Message = {
            name: getattr(benchmark, name, None)  # a `timeraw_` has no timer
            for name in ("number", "sample_time", "warmup_time", "timer")
        }
        self._has_usual_clock = self._own["timer"] is time.perf_counter
        if self._has_usual_clock and frameworks_in_use():
            self._own["timer"] = partial(_time_when_done, wait_for_devices())
        # Without a warm-up it means to time first calls, so it runs as it is written.
        self._is_fixed = benchmark.warmup_time == 0
        self._number = 0  # of calls in a sample
        self._facts: Message = {}  # from its warm-up for turns
        self._fixed_turn: Message = {}

    def measure(self) -> Message:
        reply = {}
        if self._is_fixed:
            samples = self._run()["samples"]
        else:
            facts = self._calibrate(self._own["sample_time"])
            if facts["step_seconds"] < _LONG_STEP:
                samples = self._samples(_FEWEST_SAMPLES, _MOST_SAMPLES, VISIT_SECONDS)
            else:
                samples, reply["calibration"] = [facts["call"]], facts
        return {"step_time": statistics.median(samples), "samples": samples, **reply}

    def warm_up(self, earlier: Message | None = None) -> Message:
        if self._is_fixed:
            return {}
        self._facts = earlier or self._calibrate_turns()
        self._number = self._facts["number"]
        if earlier and earlier["needs_warmup"]:
            warmup_time = max(self._own["warmup_time"], _WARMUP_FOR_TURNS)
            self._run(**_ONCE, number=self._number, warmup_time=warmup_time)
        return self._facts

    def turn(self, warmup: int, count: int, core: int) -> Message:
        if self._is_fixed:
            self._fixed_turn = self._fixed_turn or take_turn(self._whole_run, 0, 1, core)
            return self._fixed_turn | {"queued": 0}
        # One run for both, since each run's loop is new to the interpreter.
        reply = take_turn(partial(self._steps, warmup), 0, count, core)
        # A median of short samples has left out the waits for a core, and so may another clock.
        is_short = self._facts["uses_medians"] and self._facts["call"] < _SAMPLE_IN_A_TURN
        if is_short or not self._has_usual_clock:
            reply["queued"] = 0
        return reply

    def next_call(self) -> Callable[[], Any]:
        self._benchmark.redo_setup()
        return partial(self._benchmark.func, *self._benchmark._build_params())

    def _whole_run(self, _count: int) -> Message:
        return {"times": [self.measure()["step_time"]]}

    def _steps(self, warmup: int, count: int) -> Message:
        times = self._samples(warmup + count, warmup + count)[warmup:]
        return {"times": [statistics.median(times)] if self._facts["uses_medians"] else times}

    def _calibrate_turns(self) -> Message:
        facts = self._calibrate(_SAMPLE_IN_A_TURN)
        if facts["step_seconds"] < _LONG_STEP:  # so that was the time of several
            started = time.perf_counter()
            self._samples(1, 1)
            facts["step_seconds"] = time.perf_counter() - started
        return facts

    def _calibrate(self, sample_time: float) -> Message:
        """Have asv choose how many calls make a sample, and return what that showed."""
        # First one call alone, since a slow first call would be taken for a slow benchmark.
        [first_call] = self._run(**_ONCE, number=1, warmup_time=0)["samples"]
        warmup_time = max(self._own["warmup_time"], WARMUP_SECONDS)
        started = time.perf_counter()
        warm = self._run(**_ONCE, sample_time=sample_time, warmup_time=warmup_time)
        self._number, call = warm["number"], warm["samples"][-1]
        seconds = time.perf_counter() - started - warmup_time  # about one sample's, if that is long
        # Where asv's sample is a mean of several calls, a stall in some of them counts.
        is_batched = self._number > 1 or _SAMPLE_IN_A_TURN <= call < self._own["sample_time"]
        is_warm_at_once = call >= _LONG_STEP and first_call < _COLD_FACTOR * call
        return {
            "number": self._number,
            "call": call,
            "step_seconds": seconds,
            "uses_medians": not is_batched,
            "needs_warmup": not is_warm_at_once or self._own["warmup_time"] > 0,
        }

    def _samples(self, fewest: int, most: int, seconds: float = 0) -> list[float]:
        repeat = (fewest, most, seconds)
        run = self._run(number=self._number, repeat=repeat, min_run_count=1, warmup_time=0)
        return list(run["samples"])

    def _run(self, **settings: Any) -> Message:
        vars(self._benchmark).update(self._own | settings)
        with _importing_from(self._raw_imports):
            run: Message = self._benchmark.do_run()
        return run


def _time_when_done(wait: Callable[[Any], None]) -> float:
    wait(None)
    return time.perf_counter()


@contextlib.contextmanager
def _importing_from(folder: Path | None) -> Iterator[None]:
    """Have new interpreters find what this one does in the suite's folder."""
    if folder is None:
        yield
        return
    before = os.environ.get("PYTHONPATH", "")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), before]))
    try:
        yield
    finally:
        os.environ["PYTHONPATH"] = before
