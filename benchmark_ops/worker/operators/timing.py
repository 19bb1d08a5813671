"""Times operators one after another in one process, as the supervisor asks."""

from __future__ import annotations

import gc
import itertools
import math
import os
import re
import resource
import traceback
from collections.abc import Iterable
from functools import partial
from typing import Any, Callable, NamedTuple

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import (
    Compiler,
    Operators,
    Unsupported,
    module_of,
    refuse,
    spellings_of,
)
from benchmark_ops.worker.operators import CATALOGUE, from_params
from benchmark_ops.worker.operators.allocator import keep_freed_memory
from benchmark_ops.worker.operators.arrays import make_arrays
from benchmark_ops.worker.operators.entries import Operator, listed, tensors_in
from benchmark_ops.worker.turns import move_to, take_turn

_SHORTEST_SAMPLE = {"cpu": 2e-4, "gpu": 1e-3}  # shorter calls are batched up to this
_LONG_CALL = 0.05  # after one of these, another tells little more
_COLD_CALL = 0.002  # a shorter batch is slowed by finding the other side's data in the caches
_FEWEST_SAMPLES = 3  # so that their median leaves out an interrupted one
_ROTATED_BYTES = 256 << 20  # several times any GPU's L2 cache
_MOST_COPIES = 1024  # or a tiny input would take millions
_KEPT_BYTES_PER_OUTPUT = 8  # a float32 element and its gradient
_MOST_FAULTING = 12  # warm-up batches, for an allocator that never stops taking new pages
_MOST_FAULTING_IN_A_TURN = 3
_LONGEST_REASON = 300  # a framework's message can list all of its kernels
# Phrases that several frameworks use. Each adds its own in `Operators.no_kernel_for_type`.
_NO_KERNEL_FOR_TYPE = re.compile(
    r"not implemented for|only (support|accept)|not in the list of allowed|not support"
    r"|[Uu]nsupported (d|data ?|input d?)?type|Unknown type|uniform type"
)
_OUT_OF_MEMORY = re.compile("memory|OOM|alloc")


class Call:
    """An operator with its inputs on the device."""

    def __init__(self, framework: Operators, name: str, params: Message, device: str) -> None:
        self.operator: Operator = CATALOGUE[params["operator"]]
        dtype = params["dtype"]
        spelling = spellings_of(name).get(self.operator.name)
        refuse(not spelling, f"{name} has no {self.operator.name}")
        refuse("int" in dtype and not self.operator.takes_integers, "it is not for integers")
        if dtype in framework.refused_types:
            raise Unsupported(framework.refused_types[dtype])

        inputs = from_params(self.operator, params["inputs"])
        self.arrays = make_arrays(inputs, dtype)
        self._tensors = tensors_in(inputs)
        self._check_inputs(dtype)
        self.input_bytes = sum(self.arrays[key].nbytes for key in self._tensors)
        if dtype == "bfloat16":  # NumPy's arrays hold it as float32
            self.input_bytes //= 2
        self.has_backward = self.operator.has_backward and "int" not in dtype
        self.copies = self._copy_to_device(framework, dtype, device)
        self.trained = [
            position for position, tensor in enumerate(self._tensors.values()) if tensor.is_trained
        ]

        scope = framework.scope(self.operator.name, inputs, dtype)
        arguments = ", ".join(self._tensors)
        self.once: Callable[..., Any] = eval(f"lambda {arguments}: {spelling}", scope)
        if isinstance(framework, Compiler):
            self.once = scope["_compiled"] = framework.compiled(self.once)
            spelling = f"_compiled({arguments})"
        # As timeit does, so that a call costs what it would in the user's own loop.
        exec(f"def _loop(_copies):\n for {arguments}, in _copies: {spelling}", scope)
        self.loop: Callable[[Iterable[Any]], None] = scope["_loop"]

    def forward(self) -> Callable[[int], None]:
        """Return a function that makes a number of calls."""
        copies = itertools.cycle(self.copies)
        return lambda count: self.loop(itertools.islice(copies, count))

    def copies_for_backward(self) -> list[list[Any]]:
        """Return fewer copies, since each keeps its outputs, which can dwarf its inputs."""
        if len(self.copies) == 1:
            return self.copies
        elements = sum(math.prod(output.shape) for output in listed(self.once(*self.copies[0])))
        copy_bytes = self.input_bytes + elements * _KEPT_BYTES_PER_OUTPUT
        return self.copies[: math.ceil(_ROTATED_BYTES / copy_bytes)]

    def _check_inputs(self, dtype: str) -> None:
        has_own_types = all(tensor.type_for(dtype) != dtype for tensor in self._tensors.values())
        refuse(dtype != "float32" and has_own_types, "its inputs have a type of their own")
        needs = self.operator.needs
        if needs and not eval(needs, {**self.arrays, "case_dtype": dtype}):
            raise Unsupported(f"it needs {needs}")

    def _copy_to_device(self, framework: Operators, dtype: str, device: str) -> list[list[Any]]:
        """Return lists of arguments: on a GPU, enough of them to overflow its cache."""
        count = 1
        if device == "gpu":
            count = min(math.ceil(_ROTATED_BYTES / self.input_bytes), _MOST_COPIES)
        by_argument = [
            framework.tensors(self.arrays[key], tensor, tensor.type_for(dtype), count)
            for key, tensor in self._tensors.items()
        ]
        return [list(arguments) for arguments in zip(*by_argument)]


class _Pass(NamedTuple):
    """A forward or backward pass that is warm."""

    repeat: Callable[[int], None]
    batch: int  # the calls that are timed together
    seconds: float  # that a batch takes
    is_long: bool = False  # even after its first call, so that `seconds` serves as a sample


class Session:
    def __init__(self, job: Message) -> None:
        self._job = job
        os.environ.update(job.get("variables", {}))
        self._framework: Operators = module_of(job["framework"], "operators").Operators(job)
        settings = dict(self._framework.settings)
        if job["device"] == "cpu":
            settings["keeps_freed_memory"] = keep_freed_memory()
            # So that a huge input is an error, not the kernel's choice of victim.
            _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (job["memory"], hard_limit))
        self._call: Call | None = None
        self._held: _Pass | None = None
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
        if self._held.seconds < _COLD_CALL:
            self._settle(self._held, _MOST_FAULTING_IN_A_TURN)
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
        repeat, batch = self._held.repeat, self._held.batch
        times = [self._framework.seconds(partial(repeat, batch)) for _ in range(count)]
        return {"times": times, "calls": batch}

    def _time(self, params: Message, span: float, runs: int | None, describe: bool) -> Message:
        call = Call(self._framework, self._job["framework"], params, self._job["device"])
        reply: Message = {"forward": self._samples(call.forward(), span, runs, params["warmup"])}
        if describe:
            reply.update(self._describe(call))
        if not call.has_backward:
            return {**reply, "no_backward": "it has no gradient"}
        try:
            reply["backward"] = self._samples(self._backward(call), span, runs, params["warmup"])
        except Exception as error:
            reply["no_backward"] = _why_no_backward(error)
        return reply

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

    def _samples(
        self, repeat: Callable[[int], None], span: float, runs: int | None, warmup: int
    ) -> list[float]:
        """Return the seconds for one call, in each timed batch."""
        warm = self._warm_up(repeat, warmup)
        batch = warm.batch
        samples = [warm.seconds] if warm.is_long else []
        while not _is_enough(samples, batch, span, runs):
            samples.append(self._framework.seconds(partial(repeat, batch)) / batch)
        return samples

    def _warm_up(self, repeat: Callable[[int], None], warmup: int) -> _Pass:
        """Return the pass, with how many calls make a batch that is long enough to time."""

        def seconds_for(calls: int) -> float:
            return self._framework.seconds(partial(repeat, calls))

        first_calls = max(1, warmup)
        first_time = seconds_for(first_calls) / first_calls
        batch = 1
        batch_time = seconds_for(batch)
        # The first call alone may only have loaded or tuned a kernel.
        if min(first_time, batch_time) >= _LONG_CALL:
            return _Pass(repeat, batch, batch_time, is_long=True)
        while batch_time < _SHORTEST_SAMPLE[self._job["device"]]:
            batch *= 2
            batch_time = seconds_for(batch)
        warm = _Pass(repeat, batch, batch_time)
        self._settle(warm, min(_MOST_FAULTING, int(_LONG_CALL / batch_time)))
        return warm

    def _settle(self, warm: _Pass, most_batches: int) -> None:
        """Calls are several times slower until the allocator has touched the blocks it reuses."""
        for _ in range(most_batches):
            faults = _page_faults()
            self._framework.seconds(partial(warm.repeat, warm.batch))
            if _page_faults() == faults:
                break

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


def _is_enough(samples: list[float], batch: int, span: float, runs: int | None) -> bool:
    if runs:
        return len(samples) * batch >= runs
    spent = sum(samples) * batch
    if len(samples) < _FEWEST_SAMPLES:
        return spent >= _LONG_CALL
    return spent >= span


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
