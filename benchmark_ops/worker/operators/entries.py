"""What a catalogue entry says of an operator, in every framework alike."""

from __future__ import annotations

from typing import Any, NamedTuple, Optional, Union

Inputs = dict[str, Any]
# For indices: a number, or another input's size on an axis, or on its shortest.
Limit = Union[int, tuple[str, Optional[int]]]

SHAPES = [(1024, 1024), (10000, 1), (10000, 100)]
SQUARE = SHAPES[0]


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    domain: str = "normal"  # see arrays.py
    # A framework may lay out an "image" or a "kernel" in its own way. Shapes are channels first.
    layout: str = ""
    is_trained: bool = True  # whether the backward pass takes its gradient
    dtype: str = ""  # if not the case's; "wide" for float32 in place of a 16-bit type
    below: Limit = 0

    def type_for(self, dtype: str) -> str:
        """Return this tensor's type in a case of type `dtype`."""
        if self.dtype == "wide":
            return "float32" if "16" in dtype else dtype
        return self.dtype or dtype


class Operator(NamedTuple):
    name: str
    inputs: list[Inputs]
    category: str = ""
    has_backward: bool = True
    takes_integers: bool = False
    is_random: bool = False
    streams: bool = False  # it reads and writes each element once, so bytes a second are defined
    # These two are Python expressions over the inputs' names.
    macs: str | None = None  # for each element of the output
    needs: str | None = None  # of its inputs, for the spellings to mean the same


def tensors_in(inputs: Inputs) -> dict[str, Tensor]:
    return {key: value for key, value in inputs.items() if isinstance(value, Tensor)}


def listed(outputs: Any) -> list[Any]:
    """Return a spelling's outputs as a list, whether it gave one tensor or several."""
    return list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]


def category(name: str, *groups: list[Operator], **traits: Any) -> list[Operator]:
    """Return the operators of all the groups, each with this category and these traits."""
    return [operator._replace(category=name, **traits) for group in groups for operator in group]


def op(names: str, inputs: Inputs | list[Inputs], **traits: Any) -> list[Operator]:
    """Return an operator for each word of `names`, all with the same inputs and traits."""
    if not isinstance(inputs, list):
        inputs = [inputs]
    return [Operator(name, inputs, **traits) for name in names.split()]


def each(domain: str = "normal", **more: Any) -> list[Inputs]:
    """Return opperf's three inputs for an operator of one tensor."""
    return [{"data": Tensor(shape, domain), **more} for shape in SHAPES]


def fixed(shape: tuple[int, ...], domain: str = "normal", dtype: str = "") -> Tensor:
    """Return a tensor whose gradient is not taken."""
    return Tensor(shape, domain, is_trained=False, dtype=dtype)


def indices(shape: tuple[int, ...], below: Limit) -> Tensor:
    return Tensor(shape, "index", is_trained=False, dtype="int64", below=below)
