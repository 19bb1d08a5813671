"""One trial of a user's function or method."""

from __future__ import annotations

import inspect
import os
import time
from typing import TYPE_CHECKING, Any

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import FRAMEWORKS, WindowProfiler, frameworks_in_use
from benchmark_ops.worker.python.devices import wait_for_devices
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.returns import metrics_in, refuse_unstarted
from benchmark_ops.worker.python.targets import FILTER, call, find
from benchmark_ops.worker.turns import take_turn

if TYPE_CHECKING:
    from benchmark_ops.worker.python.sampler import Sampler

_WARMUP_SHARE = 0.1  # of the time that is profiled
_SHORTEST_STEP = 1e-4  # shorter calls are batched up to this, or reading the clock would count
_LONG_CALL = 1.0  # a first call this long is not repeated to find how many make a step


class Session:
    def __init__(self, job: Message) -> None:
        enter(job)
        self._job, self._found = job, find(job["target"])
        self._calls_in_step = 0
        self.ready = {
            "is_class": inspect.isclass(self._found.owner),
            "frameworks": {used.MODULE: used.build() for used in frameworks_in_use()},
        }

    def call_function(self, given: Message, offered: Message) -> Message:
        started = time.perf_counter()
        returned = call(self._found.owner, given, offered)
        wait_for_devices()(returned)
        seconds = time.perf_counter() - started
        if callable(returned):
            self._step = returned
            return {"seconds": seconds, "has_steps": True}
        return {"seconds": seconds, "metrics": metrics_in(returned)}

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
            return {"kernel_categories": _window_profiler().trace_in_windows(method, **profiler)}
        started = time.perf_counter()
        method()
        return {"seconds": time.perf_counter() - started, "method": name}

    def upload(self, summary: Message) -> Message:
        self._found.owner(summary)
        return {}

    def steps(self, count: int) -> Message:
        """Return the times of `count` steps, each of `calls` calls."""
        times = []
        if not self._calls_in_step:  # the first step, which is never counted, finds how many
            first_call = self._timed(1)
            times.append(first_call)
            self._calls_in_step = 1
            while first_call < _LONG_CALL and self._timed(self._calls_in_step) < _SHORTEST_STEP:
                self._calls_in_step *= 2
        while len(times) < count:
            times.append(self._timed(self._calls_in_step))
        return {"times": times, "waits": [], "calls": self._calls_in_step}

    def turn(self, warmup: int, count: int, core: int) -> Message:
        return take_turn(self.steps, warmup, count, core)

    def trace(self, count: int, path: str) -> Message:
        frameworks = frameworks_in_use()
        if len(frameworks) != 1:
            return {"kernel_categories": []}
        return {"kernel_categories": frameworks[0].trace(lambda: self._timed(count), path)}

    def profile_call(self, call: str, **arguments: Any) -> Message:
        """Answer the request that `call` names, and add its profile."""
        sampler = _new_sampler()
        sampler.start()
        reply: Message = getattr(self, call)(**arguments)
        sampler.stop()
        if reply.get("has_steps"):  # so this was only its set-up
            return reply
        profile = sampler.profile()
        # Finding a function's arguments takes the standard library, and is no part of its work.
        origins = {name: facts["origin"] for name, facts in profile["functions"].items()}
        profile["stacks"] = [
            (names, seconds)
            for names, seconds in profile["stacks"]
            if any(origins[name] != "standard" for name in names)
        ]
        return {"profile": profile, "has_framework": bool(frameworks_in_use())}

    def profile_steps(self, seconds: float) -> Message:
        """Return the profile of one call, from those that fill about `seconds`."""
        calls = 1
        while (elapsed := self._timed(calls)) < seconds * _WARMUP_SHARE:
            calls *= 2
        calls = max(1, round(calls * seconds / elapsed))
        sampler = _new_sampler()
        sampler.start()
        self._timed(calls)
        sampler.stop()
        return {"profile": sampler.profile(calls), "has_framework": bool(frameworks_in_use())}

    def close(self) -> None:
        pass

    def _timed(self, calls: int) -> float:
        step = self._step
        wait = wait_for_devices()
        returned = None
        started = time.perf_counter()
        for _ in range(calls):
            returned = step()
        wait(returned)
        seconds = time.perf_counter() - started
        refuse_unstarted(returned)
        return seconds


def _new_sampler() -> Sampler:
    from benchmark_ops.worker.python.sampler import Sampler  # timed trials do without it

    return Sampler()


def _window_profiler() -> WindowProfiler:
    """Return a framework that can profile in windows, preferring one that is in use."""
    candidates = [*frameworks_in_use(), *FRAMEWORKS.values()]
    return next(framework for framework in candidates if isinstance(framework, WindowProfiler))
