"""Single operators in TensorFlow, run eagerly."""

from __future__ import annotations

import time
from typing import Any, Callable

import tensorflow as tf

from benchmark_ops.worker.frameworks import thread_count
from benchmark_ops.worker.operators.arrays import channels_last
from benchmark_ops.worker.operators.entries import Inputs, Tensor


class Operators:
    no_kernel_for_device = ("Could not satisfy device specification",)
    no_kernel_for_type = ("Could not find device", "requires tf.float32")

    def __init__(self, job: dict[str, Any]) -> None:
        self._is_gpu = job["device"] == "gpu"
        tf.config.threading.set_intra_op_parallelism_threads(thread_count())
        tf.config.experimental.enable_tensor_float_32_execution(False)
        tf.config.set_soft_device_placement(False)  # or a missing GPU kernel would run on the CPU
        tf.device("GPU:0" if self._is_gpu else "CPU:0").__enter__()  # for the process's life
        self.settings = {"threads": thread_count(), "tf32": False, "layout": "channels_last"}
        self.refused_types = {}
        if self._is_gpu:
            self.refused_types["int32"] = "TensorFlow computes int32 on the host"

    def scope(self, operator: str, inputs: Inputs, dtype: str) -> dict[str, Any]:
        return {"tf": tf, **inputs}

    def tensors(self, array: Any, tensor: Tensor, dtype: str, count: int) -> list[Any]:
        array = channels_last(array, tensor)
        return [tf.identity(tf.cast(tf.constant(array), dtype)) for _ in range(count)]

    def seconds(self, work: Callable[[], object]) -> float:
        self._wait()
        started = time.perf_counter()
        work()
        self._wait()
        return time.perf_counter() - started

    def backward(
        self, call: Callable[..., Any], arguments: list[Any], trained: list[int]
    ) -> Callable[[], object]:
        tensors = [arguments[position] for position in trained]
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(tensors)
            outputs = tf.nest.flatten(call(*arguments))
        heads = [tf.random.uniform(output.shape, dtype=output.dtype) for output in outputs]
        if all(gradient is None for gradient in tape.gradient(outputs, tensors, heads)):
            raise LookupError("TensorFlow defines none")
        return lambda: tape.gradient(outputs, tensors, heads)

    def peak_bytes(self, forward: Callable[[], Any]) -> int | None:
        """On a CPU, only oneDNN's allocator keeps figures, and only for large blocks."""
        device, memory = "GPU:0" if self._is_gpu else "CPU:0", tf.config.experimental
        try:
            memory.reset_memory_stats(device)
        except ValueError:
            return None
        before = memory.get_memory_info(device)["current"]
        forward()
        allocated = int(memory.get_memory_info(device)["peak"] - before)
        return allocated if allocated or self._is_gpu else None

    def to_numpy(self, tensor: Any) -> Any:
        return tensor.numpy()

    def _wait(self) -> None:
        if self._is_gpu:
            tf.test.experimental.sync_devices()
