"""Single operators in JAX, each compiled alone."""

from __future__ import annotations

import functools
import time
from typing import Any, Callable

import jax
import numpy as np
from jax import lax
from jax import numpy as jnp

from benchmark_ops.worker.frameworks.jax import backend
from benchmark_ops.worker.operators.arrays import channels_last
from benchmark_ops.worker.operators.entries import Inputs, Tensor


class Operators:
    refused_types: dict[str, str] = {}
    no_kernel_for_device = ("not found for platform",)
    no_kernel_for_type = ("Unsupported dtype", "does not accept dtype", "must be float32 or")

    def __init__(self, job: dict[str, Any]) -> None:
        self._is_gpu = job["device"] == "gpu"
        self._latest: Any = None  # the result of the last call, on a GPU
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        # As for fp64, or it would quietly narrow each 64-bit type.
        settings = backend.start(job["device"], "fp64")
        self.settings = settings | {"layout": "channels_last", "compile": True}

    def scope(self, operator: str, inputs: Inputs, dtype: str) -> dict[str, Any]:
        modules = {"jax": jax, "jnp": jnp, "lax": lax, "nn": jax.nn, "special": jax.scipy.special}
        return {**modules, "key": _key, "nhwc": _nhwc, "pooled": _pooled, **inputs}

    def tensors(self, array: Any, tensor: Tensor, dtype: str, count: int) -> list[Any]:
        array = channels_last(array, tensor).astype(jnp.dtype(dtype), order="C")
        copies: list[Any] = jax.device_put([array] * count, may_alias=False)
        return copies

    def compiled(self, function: Callable[..., Any]) -> Any:
        jitted = jax.jit(function)
        if not self._is_gpu:  # where a call returns when it is done
            return jitted

        def call(*arguments: Any) -> Any:
            self._latest = jitted(*arguments)
            return self._latest

        return call

    def seconds(self, work: Callable[[], object]) -> float:
        jax.block_until_ready(self._latest)
        started = time.perf_counter()
        work()
        if self._is_gpu:
            jax.block_until_ready(self._latest)
        return time.perf_counter() - started

    def backward(
        self, call: Callable[..., Any], arguments: list[Any], trained: list[int]
    ) -> Callable[[], object]:
        forward, backward = _passes(self, call, tuple(trained))
        outputs, pullback = forward(arguments)
        heads = jax.tree.map(lambda output: np.full(output.shape, 0.5, output.dtype), outputs)
        leaves, structure = jax.tree.flatten((pullback, jax.device_put(heads)))
        # Flat, since taking the structure apart in each call would cost more than a small operator.
        return functools.partial(backward(structure), *leaves)

    def peak_bytes(self, forward: Callable[[], Any]) -> int | None:
        return None

    def to_numpy(self, tensor: Any) -> Any:
        return np.asarray(tensor)


@functools.lru_cache(maxsize=1)  # all copies of an operator's inputs share the compiled code
def _passes(operators: Operators, call: Callable[..., Any], trained: tuple[int, ...]) -> Any:
    """Return the forward pass that keeps what gradients need, and a maker of the backward one."""

    def forward(arguments: list[Any]) -> Any:
        def of_trained(*tensors: Any) -> Any:
            chosen = dict(enumerate(arguments)) | dict(zip(trained, tensors))
            return call(*chosen.values())

        return jax.vjp(of_trained, *(arguments[position] for position in trained))

    @functools.cache
    def backward(structure: Any) -> Any:
        def gradients(*leaves: Any) -> Any:
            pullback, heads = structure.unflatten(leaves)
            return pullback(heads)

        return operators.compiled(gradients)

    return operators.compiled(forward), backward


def _key() -> Any:
    """The barrier keeps the compiler from drawing the numbers once, beforehand."""
    return jax.random.wrap_key_data(lax.optimization_barrier(jnp.zeros(2, jnp.uint32)))


def _nhwc(images: Any) -> tuple[str, str, str]:
    """Return the dimension numbers of a convolution with its channels last."""
    pixels = "DHW"[2 - images.ndim :]
    return f"N{pixels}C", f"{pixels}IO", f"N{pixels}C"


def _pooled(images: Any, first: float, combine: Any, kernel: int, stride: int) -> Any:
    window, strides = ((1, *[size] * (images.ndim - 2), 1) for size in (kernel, stride))
    return lax.reduce_window(images, first, combine, window, strides, "VALID")
