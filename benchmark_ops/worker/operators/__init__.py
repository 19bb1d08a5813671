"""The operator catalogue. Names are MXNet's where it has the operator.

How a framework calls each operator is in `spellings.py` in that framework's folder.
"""

from __future__ import annotations

from typing import Any

from benchmark_ops.worker.operators import (
    arranging,
    blocks,
    elementwise,
    layers,
    linear_algebra,
    optimizers,
    reductions,
    sampling,
)
from benchmark_ops.worker.operators.entries import Inputs, Operator, Tensor

_PARTS = (
    elementwise,
    reductions,
    arranging,
    linear_algebra,
    layers,
    sampling,
    optimizers,
    blocks,
)
CATALOGUE: dict[str, Operator] = {entry.name: entry for part in _PARTS for entry in part.OPERATORS}


def as_params(inputs: Inputs) -> dict[str, Any]:
    """Return the inputs as JSON can hold them, with a tensor written as its shape."""
    params = {}
    for key, value in inputs.items():
        if isinstance(value, Tensor):
            value = value.shape
        if isinstance(value, tuple):
            value = list(value)
        params[key] = value
    return params


def from_params(operator: Operator, given: dict[str, Any]) -> Inputs:
    """Return the operator's first input, with the given shapes and arguments in their places."""
    inputs = dict(operator.inputs[0])
    for key, value in given.items():
        if isinstance(value, list):
            value = tuple(value)
        if isinstance(inputs[key], Tensor):
            value = inputs[key]._replace(shape=value)
        inputs[key] = value
    return inputs
