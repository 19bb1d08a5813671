"""Random inputs that lie in an operator's domain, the same in every framework."""

from __future__ import annotations

import functools
from typing import Any

from benchmark_ops.worker.operators.entries import Inputs, Tensor

_CYCLE = 100_003  # drawing millions of numbers for each input would outlast the timing


def make_arrays(inputs: Inputs, dtype: str) -> Inputs:
    """NumPy has no bfloat16, so for that type these are float32."""
    return {
        name: _array(value, seed, inputs, dtype) if isinstance(value, Tensor) else value
        for seed, (name, value) in enumerate(inputs.items())
    }


def channels_last(array: Any, tensor: Tensor) -> Any:
    """Return an image or a kernel with its axes in the order of a framework that prefers that."""
    sizes = range(2, array.ndim)
    if tensor.layout == "image":
        return array.transpose(0, *sizes, 1)
    if tensor.layout == "kernel":
        return array.transpose(*sizes, 1, 0)
    return array


def _array(tensor: Tensor, seed: int, inputs: Inputs, dtype: str) -> Any:
    import numpy as np

    dtype = tensor.type_for(dtype).replace("bfloat16", "float32")
    if tensor.domain == "index":
        limit = tensor.below
        if not isinstance(limit, int):
            shape, axis = inputs[limit[0]].shape, limit[1]
            limit = min(shape) if axis is None else shape[axis]
        return np.random.RandomState(seed).randint(limit, size=tensor.shape).astype(dtype)
    if tensor.domain in ("definite", "triangular"):
        size = tensor.shape[-1]
        noise = np.resize(_cycle("normal", seed, "float64"), tensor.shape) / (4 * size**0.5)
        matrix = np.eye(size) + (noise + noise.swapaxes(-1, -2)) / 2
        return (np.tril(matrix) if tensor.domain == "triangular" else matrix).astype(dtype)
    return np.resize(_cycle(tensor.domain, seed, dtype), tensor.shape)


@functools.cache
def _cycle(domain: str, seed: int, dtype: str) -> Any:
    import numpy as np

    random = np.random.RandomState(41 + seed)
    if "int" in dtype:
        return random.randint(*((0, 2) if domain == "flags" else (1, 9)), _CYCLE).astype(dtype)
    ranges = {"positive": (0.5, 2), "unit": (-0.9, 0.9), "fraction": (0.1, 0.9), "large": (2, 4)}
    ranges["near_one"] = (0.999, 1.001)  # so that a long product stays finite
    if domain == "flags":
        return random.randint(2, size=_CYCLE).astype(dtype)
    values = random.uniform(*ranges[domain], _CYCLE) if domain in ranges else random.randn(_CYCLE)
    return values.astype(dtype)
