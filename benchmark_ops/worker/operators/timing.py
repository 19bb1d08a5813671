"""Times operators one after another in one process, as the supervisor asks."""

from __future__ import annotations

import gc
import itertools
import os
import re
import resource
import statistics
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import (
    Operators,
    Unsupported,
    check_card,
    module_of,
    queue_of,
)
from benchmark_ops.worker.operators.allocator import keep_freed_memory
from benchmark_ops.worker.operators.batches import Batches
from benchmark_ops.worker.operators.call import Call
from benchmark_ops.worker.operators.entries import listed
from benchmark_ops.worker.operators.held_calls import parts_of
from benchmark_ops.worker.turns import move_to, take_turn

_COLD_CALL = 0.002  # a shorter batch is slowed by finding the other side's data in the caches
_MOST_FAULTING_IN_A_TURN = 3
_LONGEST_REASON = 300  # a framework's message can list all of its kernels
# Phrases that several frameworks use. Each adds its own in `Operators.no_kernel_for_type`.
_NO_KERNEL_FOR_TYPE = re.compile(
    r"not implemented for|only (support|accept)|not in the list of allowed|not support"
    r"|[Uu]nsupported (d|data ?|input d?)?type|Unknown type|uniform type"
)
_OUT_OF_MEMORY = re.compile("memory|OOM|alloc")


class Session:
    def __init__(self, job: Message) -> None:
        self._job = job
        os.environ.update(job.get("variables", {}))
        module, is_gpu = module_of(job["framework"], "operators"), job["device"] == "gpu"
        if is_gpu:
            check_card(job, {})
        self._framework: Operators = module.Operators(job)
        self._queue = queue_of(job) if is_gpu else None
        self._set_up_seconds = 0.0
        settings = dict(self._framework.settings)
        if not is_gpu:
            settings["keeps_freed_memory"] = keep_freed_memory()
            # So that a huge input is an error, not the kernel's choice of victim.
            _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (job["memory"], hard_limit))
        self._call: Call | None = None
        self._held: Batches | None = None
        gc.freeze()
        self.ready = {"settings": settings}

    def time(self, params: Message, span: float, runs: int | None, describe: bool) -> Message:
        """Return the samples of one visit to an operator."""
        return self._or_failure(partial(self._time, params, span, runs, describe), params)

    def hold_forward(self, params: Message) -> Message:
        """Build an operator and warm it up, for the turns that follow."""
        return self._or_failure(partial(self._hold_forward, params), params)

    def hold_backward(self) -> Message:
        """Give the turns to its backward pass. The reply is empty if it has none."""
        assert self._call
        if not self._call.has_backward:
            return {}
        try:
            self._held = self._warm_up(self._backward(self._call), self._warmup)
        except Exception as error:
            _why_no_backward(error)
            return {}
        return {"step_time": self._held.seconds}

    def turn(self, core: int) -> Message:
        """Return the time of one batch of the pass that is held."""
        assert self._held
        move_to(core)
        if self._held.warm_seconds < _COLD_CALL:
            self._held.settle(_MOST_FAULTING_IN_A_TURN)
        return take_turn(self._batches, 0, 1, core)

    def close(self) -> None:
        pass

    def _or_failure(self, work: Callable[[], Message], params: Message) -> Message:
        """Return the reply, or else the failure, so that other operators need no new process."""
        try:
            return work()
        except Unsupported as reason:
            return {"outcome": {"unsupported": str(reason)}}
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            missing = missing_kernel(self._framework, cause, params["dtype"])
            if missing:
                return {"outcome": {"unsupported": missing}}
            traceback.print_exc()
            return {"outcome": {"error": cause}}

    def _hold_forward(self, params: Message) -> Message:
        self._call = self._held = None  # so that two operators never fill the memory together
        self._call = Call(self._framework, self._job["framework"], params, self._job["device"])
        self._warmup = params["warmup"]
        self._held = self._warm_up(self._call.forward(), self._warmup)
        return {"step_time": self._held.seconds}

    def _batches(self, count: int) -> Message:
        assert self._held
        return {"times": [self._held.take() for _ in range(count)], "calls": self._held.calls}

    def _time(self, params: Message, span: float, runs: int | None, describe: bool) -> Message:
        def time_pass(name: str, repeat: Callable[[int], None]) -> None:
            reply[name] = self._warm_up(repeat, params["warmup"]).samples(span, runs)
            if self._queue:
                call_time = statistics.median(reply[name])
                reply[f"{name}_parts"] = parts_of(self._queue, repeat, call_time)

        reply: Message = {}
        self._set_up_seconds = 0.0
        with self._setting_up():
            call = Call(self._framework, self._job["framework"], params, self._job["device"])
        time_pass("forward", call.forward())
        if describe:
            with self._setting_up():
                reply.update(self._describe(call))
        if call.has_backward:
            try:
                with self._setting_up():
                    backward = self._backward(call)
                time_pass("backward", backward)
            except Exception as error:
                reply["no_backward"] = _why_no_backward(error)
        else:
            reply["no_backward"] = "it has no gradient"
        return {**reply, "set_up_seconds": self._set_up_seconds}

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        """Count the body as time that no budget pays for."""
        started = time.perf_counter()
        yield
        self._set_up_seconds += time.perf_counter() - started

    def _backward(self, call: Call) -> Callable[[int], None]:
        """Return a function that runs a number of backward passes."""
        passes = [
            self._framework.backward(call.once, arguments, call.trained)
            for arguments in call.copies_for_backward()
        ]
        rotation = itertools.cycle(passes)

        def backward(count: int) -> None:
            for one_pass in itertools.islice(rotation, count):
                one_pass()

        return backward

    def _warm_up(self, repeat: Callable[[int], None], warmup: int) -> Batches:
        batches = Batches(repeat, self._framework.seconds)
        with self._setting_up():
            batches.make_first_calls(max(1, warmup))
        batches.warm_up(self._job["device"])
        return batches

    def _describe(self, call: Call) -> Message:
        """Return what one call allocates, and the work that it does."""
        kept: list[Any] = []
        peak = self._framework.peak_bytes(lambda: kept.append(call.once(*call.copies[0])))
        outputs = kept[0] if kept else call.once(*call.copies[0])
        outputs = [self._framework.to_numpy(output) for output in listed(outputs)]
        facts: Message = {"peak_memory": peak}
        if call.operator.macs:
            facts["flops"] = 2 * outputs[0].size * eval(call.operator.macs, dict(call.arrays))
        if call.operator.streams:
            facts["bytes"] = call.input_bytes + sum(output.nbytes for output in outputs)
        return facts


def missing_kernel(framework: Operators, cause: str, dtype: str) -> str | None:
    """Return why to skip the case, if its error only says that there is no such kernel."""
    if any(phrase in cause for phrase in framework.no_kernel_for_device):
        return "it has no kernel for this device"
    if dtype == "float32":  # every operator should have this type
        return None
    is_own_phrase = any(phrase in cause for phrase in framework.no_kernel_for_type)
    if is_own_phrase or _NO_KERNEL_FOR_TYPE.search(cause):
        return f"it has no {dtype} kernel here"
    return None


def _why_no_backward(error: Exception) -> str:
    """Return the reason to give. Running out of memory is raised again, since it fails the case."""
    if _OUT_OF_MEMORY.search(repr(error)):
        raise error
    words = f"its gradient fails here: {error}".split()
    return " ".join(words)[:_LONGEST_REASON]
