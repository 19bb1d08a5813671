"""The cases of an `operators` benchmark, and their params."""

import fnmatch
from collections import Counter
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from benchmark_ops.errors import suggest
from benchmark_ops.records import Params
from benchmark_ops.schema.fields import AnyCase, Count, Invalid, Section, identity
from benchmark_ops.schema.placement import Device, Threads
from benchmark_ops.worker.operators import CATALOGUE, as_params
from benchmark_ops.worker.operators.entries import Operator, Tensor

DataType = Literal["float16", "bfloat16", "float32", "float64", "int8", "int32", "int64"]


class OperatorParams(Section):
    dtype: Annotated[DataType, AnyCase] = "float32"
    device: Device = None
    threads: Threads = None
    warmup: Annotated[int, Field(ge=0)] = 1
    runs: Count | None = None


def chosen(patterns: list[str], framework: str | None = None) -> list[Operator]:
    """An operator that `framework` lacks is left out, unless it was asked for by name."""
    names: dict[str, None] = {}
    for position, pattern in enumerate(patterns):
        wanted = "*" if pattern.lower() == "all" else pattern.lower()
        matches = [
            e
            for e in CATALOGUE.values()
            if wanted == e.category or fnmatch.fnmatch(e.name.lower(), wanted)
        ]
        if not matches:
            known = {*CATALOGUE, *(entry.category for entry in CATALOGUE.values())}
            raise Invalid(
                ["operators", position], f"no operator {pattern!r}; {suggest(pattern, known)}"
            )
        present = [entry.name for entry in matches if not framework or entry.spelling(framework)]
        names |= dict.fromkeys([pattern] if pattern in CATALOGUE else present)
    return [CATALOGUE[name] for name in names]


def operator_params(
    patterns: list[str], inputs: list[dict[str, JsonValue]], framework: str | None
) -> list[Params]:
    """An operator takes those of the user's `inputs` whose keys it has, and else its own."""
    return [
        {"operator": entry.name, "inputs": as_params(entry.inputs[0]) | given}
        for entry in chosen(patterns, framework)
        for given in [it for it in inputs if _takes(entry, it)] or map(as_params, entry.inputs)
    ]


def count_of(patterns: list[str], inputs: list[dict[str, JsonValue]]) -> int:
    """How many `operator_params` there are at most, without making them."""
    kinds = Counter(map(frozenset, inputs))
    return sum(
        sum(count for keys, count in kinds.items() if keys <= entry.inputs[0].keys())
        or len(entry.inputs)
        for entry in chosen(patterns)
    )


def check_inputs(patterns: list[str], inputs: list[dict[str, JsonValue]]) -> None:
    entries, seen = chosen(patterns), set()

    @cache
    def taking(keys: frozenset[str]) -> tuple[list[Operator], set[str]]:
        """The operators that have these keys, and which keys are a tensor to any of them."""
        takers = [entry for entry in entries if keys <= entry.inputs[0].keys()]
        return takers, {k for k in keys for it in takers if isinstance(it.inputs[0][k], Tensor)}

    for position, given in enumerate(inputs):
        takers, tensors = taking(frozenset(given))
        if not takers:
            example = f"{entries[0].name} takes {', '.join(entries[0].inputs[0])}"
            raise Invalid(["inputs", position], f"no chosen operator takes all of these; {example}")
        if identity(given) in seen:
            raise Invalid(["inputs", position], "this input is listed twice")
        seen.add(identity(given))
        for key, value in given.items():
            is_shape = isinstance(value, list) and all(type(n) is int and n > 0 for n in value)
            if not is_shape and key in tensors:
                raise Invalid(
                    ["inputs", position, key], "give a tensor as its shape, such as [64, 64]"
                )


def _takes(entry: Operator, given: dict[str, JsonValue]) -> bool:
    return given.keys() <= entry.inputs[0].keys()
