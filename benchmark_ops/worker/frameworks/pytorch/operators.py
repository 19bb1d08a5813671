"""Single operators in PyTorch."""

from __future__ import annotations

import time
from typing import Any, Callable

import torch
from torch.profiler import ProfilerActivity, profile

from benchmark_ops.worker.frameworks import thread_count
from benchmark_ops.worker.operators.entries import Inputs, Tensor, listed


class Operators:
    refused_types: dict[str, str] = {}
    no_kernel_for_device = ()
    no_kernel_for_type = ("Low precision",)

    def __init__(self, job: dict[str, Any]) -> None:
        self._is_gpu = job["device"] == "gpu"
        torch.set_num_threads(thread_count())
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        self.settings = {"threads": torch.get_num_threads(), "tf32": False, "cudnn_autotune": True}

    def scope(self, operator: str, inputs: Inputs, dtype: str) -> dict[str, Any]:
        return {"torch": torch, "F": torch.nn.functional, **inputs}

    def tensors(self, array: Any, tensor: Tensor, dtype: str, count: int) -> list[Any]:
        first = torch.tensor(
            array, dtype=getattr(torch, dtype), device="cuda" if self._is_gpu else "cpu"
        )
        return [first, *(first.clone() for _ in range(count - 1))]

    def seconds(self, work: Callable[[], object]) -> float:
        if not self._is_gpu:
            started = time.perf_counter()
            work()
            return time.perf_counter() - started
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000

    def backward(
        self, call: Callable[..., Any], arguments: list[Any], trained: list[int]
    ) -> Callable[[], object]:
        tensors = [arguments[position] for position in trained]
        for tensor in tensors:
            tensor.requires_grad_()
        outputs = listed(call(*arguments))
        heads = [torch.rand_like(output) for output in outputs]
        return lambda: torch.autograd.grad(outputs, tensors, heads, retain_graph=True)

    def peak_bytes(self, forward: Callable[[], Any]) -> int | None:
        if self._is_gpu:
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            forward()
            return int(torch.cuda.max_memory_allocated() - before)
        with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
            forward()
        events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
        peak = held = 0
        for event in sorted(events, key=lambda event: event.start_ns()):
            held += event.nbytes()
            peak = max(peak, held)
        return peak

    def to_numpy(self, tensor: Any) -> Any:
        # NumPy has no bfloat16, and float16 is as large.
        return (tensor.half() if tensor.dtype == torch.bfloat16 else tensor).detach().cpu().numpy()
