"""Times operators one after another in one process, as the supervisor asks."""

from __future__ import annotations

import gc
import importlib
import itertools
import math
import re
import resource
import traceback
from collections.abc import Iterable
from functools import partial
from typing import Any, Callable, Protocol

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import Unsupported, refuse
from benchmark_ops.worker.operators import CATALOGUE, from_params
from benchmark_ops.worker.operators.arrays import make_arrays
from benchmark_ops.worker.operators.entries import Inputs, Operator, Tensor, listed
from benchmark_ops.worker.turns import move_to

_SHORTEST_SAMPLE = {"cpu": 2e-4, "gpu": 1e-3}  # shorter calls are batched up to this
_LONG_CALL = 0.05  # after one of these, another tells little more
_ROTATED_BYTES, _MOST_COPIES = 256 << 20, 1024  # several times any GPU's L2 cache
_MOST_FAULTING = 12  # warm-up batches, for an allocator that never stops taking new pages
_NO_SUCH_TYPE = re.compile(
    r"not implemented for|only (support|accept)|Could not find device|not in the list of allowed"
    r"|[Uu]nsupported (d|data ?|input d?)?type|not support|Low precision|Unknown type|uniform type"
    r"|requires tf.float32|do not match specified type"
)


class Operators(Protocol):
    """A framework's folder has one in `operators`, made from the job."""

    names: dict[str, Any]  # what its spellings may use
    settings: dict[str, Any]

    def tensors(self, array: Any, tensor: Tensor, dtype: str, count: int) -> list[Any]:
        """Copies on the device, each in memory of its own."""

    def seconds(self, work: Callable[[], object]) -> float:
        """Until the device has done it."""

    def backward(self, forward: Callable[[], Any], trained: list[Any]) -> Callable[[], object]:
        """Runs `forward` once, and returns its backward pass. Raises if it has none."""

    def peak_bytes(self, forward: Callable[[], Any]) -> int | None: ...

    def to_numpy(self, tensor: Any) -> Any: ...


class Call:
    """An operator with its inputs on the device."""

    def __init__(self, framework: Operators, name: str, params: Message, device: str) -> None:
        self.operator: Operator = CATALOGUE[params["operator"]]
        spelling, dtype = self.operator.spelling(name), params["dtype"]
        refuse(not spelling, f"{name} has no {self.operator.name}")
        refuse("int" in dtype and not self.operator.takes_integers, "it is not for integers")
        refuse(
            (name, device, dtype) == ("tensorflow", "gpu", "int32"),
            "TensorFlow computes int32 on the host",
        )
        self.inputs = from_params(self.operator, params["inputs"])
        self.arrays = make_arrays(self.inputs, dtype)
        tensors = {key: value for key, value in self.inputs.items() if isinstance(value, Tensor)}
        has_own_types = all(tensor.type_for(dtype) != dtype for tensor in tensors.values())
        refuse(dtype != "float32" and has_own_types, "its inputs have a type of their own")
        needs = self.operator.needs
        refuse(needs and not eval(needs, {**self.arrays, "case_dtype": dtype}), f"it needs {needs}")
        self.input_bytes = sum(self.arrays[key].nbytes for key in tensors) // (
            1 + (dtype == "bfloat16")
        )
        copies = (
            min(math.ceil(_ROTATED_BYTES / self.input_bytes), _MOST_COPIES)
            if device == "gpu"
            else 1
        )
        made = [
            framework.tensors(self.arrays[key], tensor, tensor.type_for(dtype), copies)
            for key, tensor in tensors.items()
        ]
        self.copies = [list(copy) for copy in zip(*made)]
        self.trained = [
            number for number, tensor in enumerate(tensors.values()) if tensor.is_trained
        ]
        scope: Inputs = {**framework.names, **self.inputs}
        if constructor := self.operator.block:
            scope["block"] = scope["initialized"](eval(constructor, scope), dtype)
        # As timeit does, so that a call costs what it would in the user's own loop.
        arguments = ", ".join(tensors)
        exec(f"def _loop(_copies):\n for {arguments}, in _copies: {spelling}", scope)
        self.loop: Callable[[Iterable[Any]], None] = scope["_loop"]
        self.once: Callable[..., Any] = eval(f"lambda {arguments}: {spelling}", scope)

    def copies_for_backward(self) -> list[list[Any]]:
        """Each keeps its outputs and their gradients, which can be far larger than the inputs."""
        if len(self.copies) == 1:
            return self.copies
        size = sum(8 * math.prod(output.shape) for output in listed(self.once(*self.copies[0])))
        return self.copies[: math.ceil(_ROTATED_BYTES / (self.input_bytes + size))]


class Session:
    def __init__(self, job: Message) -> None:
        self._job = job
        module = importlib.import_module(
            f"benchmark_ops.worker.frameworks.{job['framework']}.operators"
        )
        self._framework: Operators = module.Operators(job)
        if (
            job["device"] == "cpu"
        ):  # so that a huge input is an error, not the kernel's choice of victim
            resource.setrlimit(
                resource.RLIMIT_DATA, (job["memory"], resource.getrlimit(resource.RLIMIT_DATA)[1])
            )
        gc.freeze()
        self.ready = {"settings": self._framework.settings}

    def time(self, params: Message, span: float, runs: int | None, describe: bool) -> Message:
        """A failure is a reply, so that the other operators need no new process."""
        try:
            return self._time(params, span, runs, describe)
        except Unsupported as reason:
            return {"outcome": {"unsupported": str(reason)}}
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            if "Could not satisfy device specification" in cause:
                return {"outcome": {"unsupported": "it has no kernel for this device"}}
            if params["dtype"] != "float32" and _NO_SUCH_TYPE.search(cause):
                return {"outcome": {"unsupported": f"it has no {params['dtype']} kernel here"}}
            traceback.print_exc()
            return {"outcome": {"error": cause}}

    def turn(self, core: int, params: Message, span: float, runs: int | None) -> Message:
        move_to(core)
        return self.time(params, span, runs, describe=False)

    def close(self) -> None:
        pass

    def _time(self, params: Message, span: float, runs: int | None, describe: bool) -> Message:
        framework = self._framework
        call = Call(framework, self._job["framework"], params, self._job["device"])
        copies = itertools.cycle(call.copies)
        policy = span, runs, params["warmup"]
        reply: Message = {
            "forward": self._samples(lambda n: call.loop(itertools.islice(copies, n)), *policy)
        }
        if describe:
            reply.update(self._describe(call))
        if not call.operator.has_backward or "int" in params["dtype"]:
            return {**reply, "no_backward": "it has no gradient"}
        try:
            passes = itertools.cycle(
                [
                    framework.backward(partial(call.once, *c), [c[n] for n in call.trained])
                    for c in call.copies_for_backward()
                ]
            )

            def backward(count: int) -> None:
                for one_pass in itertools.islice(passes, count):
                    one_pass()

            return {**reply, "backward": self._samples(backward, *policy)}
        except Exception as error:
            if re.search("memory|OOM|alloc", f"{error!r}"):
                raise
            return {
                **reply,
                "no_backward": " ".join(f"its gradient fails here: {error}".split())[:300],
            }

    def _samples(
        self, repeat: Callable[[int], None], span: float, runs: int | None, warmup: int
    ) -> list[float]:
        """Seconds for one call. Finding a long enough batch is the rest of the warm-up."""
        seconds = self._framework.seconds
        batch, took = 1, seconds(lambda: repeat(max(1, warmup)))
        if took / max(1, warmup) < _LONG_CALL:
            while (took := seconds(partial(repeat, batch))) < _SHORTEST_SAMPLE[self._job["device"]]:
                batch *= 2
            # Calls are several times slower until the allocator has touched the blocks it reuses.
            for _ in range(min(_MOST_FAULTING, int(_LONG_CALL / took))):
                faults = _page_faults()
                seconds(partial(repeat, batch))
                if _page_faults() == faults:
                    break
        samples: list[float] = []
        while (
            (len(samples) * batch < runs)
            if runs
            else (sum(samples) * batch < (span if len(samples) > 2 else _LONG_CALL))
        ):
            samples.append(seconds(lambda: repeat(batch)) / batch)
        return samples

    def _describe(self, call: Call) -> Message:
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


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
