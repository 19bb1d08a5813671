"""One trial of a user's function or method."""

from __future__ import annotations

import inspect
import os
import sys
import time
from collections.abc import Mapping
from typing import Any, Callable

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import FRAMEWORKS, Framework
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.targets import FILTER, call, find
from benchmark_ops.worker.turns import take_turn

_SHORTEST_STEP = 1e-4  # shorter calls are batched up to this, or reading the clock would count
_LONG_CALL = 1.0


class Session:
    def __init__(self, job: Message) -> None:
        enter(job)
        self._job, self._found = job, find(job["target"])
        self._calls_in_step = 0
        self.ready = {
            "is_class": inspect.isclass(self._found.owner),
            "frameworks": {it.MODULE: it.build() for it in _frameworks_in_use()},
        }

    def call_function(self, given: Message, offered: Message) -> Message:
        started = time.perf_counter()
        returned = call(self._found.owner, given, offered)
        _wait_for_devices()(returned)
        seconds = time.perf_counter() - started
        if callable(returned):
            self._step = returned
            return {"seconds": seconds, "has_steps": True}
        if not isinstance(returned, (Mapping, type(None))):
            kind = type(returned).__name__
            raise TypeError(f"it returned the type {kind}, not a dict of metrics or a callable")
        return {"seconds": seconds, "metrics": _plain(returned or {})}

    def call_method(
        self, given: Message, offered: Message, report_prefix: str, profiler: Message | None
    ) -> Message:
        os.environ["TEST_REPORT_FILE_PREFIX"] = report_prefix
        name = self._found.method or given.pop("method", None)
        if not name:
            raise LookupError("its methods could not be listed before the run was planned")
        if name.startswith(FILTER):
            raise LookupError(f"no method of {self._found.owner.__name__} matches {name}")
        method = getattr(call(self._found.owner, given, offered), name)
        if profiler:
            from benchmark_ops.worker.frameworks.tensorflow.traces import profile_in_windows

            return {"kernel_categories": profile_in_windows(method, **profiler)}
        started = time.perf_counter()
        method()
        return {"seconds": time.perf_counter() - started, "method": name}

    def upload(self, summary: Message) -> Message:
        self._found.owner(summary)
        return {}

    def steps(self, count: int) -> Message:
        """A step is `calls` calls. The first, which is never counted, finds how many."""
        times = []
        if not self._calls_in_step:
            times, self._calls_in_step = [self._timed(1)], 1
            while times[0] < _LONG_CALL and self._timed(self._calls_in_step) < _SHORTEST_STEP:
                self._calls_in_step *= 2
        times += [self._timed(self._calls_in_step) for _ in range(count - len(times))]
        return {"times": times, "waits": [], "calls": self._calls_in_step}

    def turn(self, warmup: int, count: int, core: int) -> Message:
        return take_turn(self.steps, warmup, count, core)

    def trace(self, count: int, path: str) -> Message:
        if len(frameworks := _frameworks_in_use()) != 1:
            return {"kernel_categories": []}
        return {"kernel_categories": frameworks[0].trace(lambda: self._timed(count), path)}

    def close(self) -> None:
        pass

    def _timed(self, calls: int) -> float:
        step, wait, returned = self._step, _wait_for_devices(), None
        started = time.perf_counter()
        for _ in range(calls):
            returned = step()
        wait(returned)
        seconds = time.perf_counter() - started
        if inspect.isgenerator(returned) or inspect.iscoroutine(returned):
            raise TypeError("a call to a generator or a coroutine does no work")
        return seconds


def _frameworks_in_use() -> list[Framework]:
    return [framework for framework in FRAMEWORKS.values() if framework.MODULE in sys.modules]


def _wait_for_devices() -> Callable[[Any], None]:
    frameworks, jax = _frameworks_in_use(), sys.modules.get("jax")

    def wait(returned: Any) -> None:
        for framework in frameworks:
            framework.wait()
        if jax:
            jax.block_until_ready(returned)

    return wait


def _plain(value: Any) -> Any:
    """Such as a tensor of one element, as JSON can carry it. What is no number is text."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    try:
        return value if value is None or isinstance(value, str) else float(value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return str(value)
