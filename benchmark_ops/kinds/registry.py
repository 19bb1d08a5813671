"""Finds the kinds, and the kind of each benchmark in a suite."""

import importlib
import pkgutil
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from benchmark_ops import kinds
from benchmark_ops.errors import suggest
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.schema.fields import Invalid


def _find_kinds() -> dict[str, type[Benchmark]]:
    found = {}
    for module in pkgutil.iter_modules(kinds.__path__):
        if module.name not in ("base", "registry", "harness"):
            kind = importlib.import_module(f"{kinds.__name__}.{module.name}").KIND
            found[kind.KEY] = kind
    return found


KINDS = _find_kinds()
# Every key that a benchmark of some kind may have.
FIELDS = {key: field for kind in KINDS.values() for key, field in kind.model_fields.items()}


def parse_benchmark(data: Any) -> Any:
    """Return the benchmark of the kind that its keys name."""
    if not isinstance(data, dict | None):
        return data
    data = data or {}
    for key in data:
        if key not in FIELDS:
            raise Invalid([key], f"unknown key {key!r}; {suggest(key, FIELDS)}")
    named = [kind for key, kind in KINDS.items() if data.get(key)]
    if len(named) != 1:
        raise Invalid([], f"a benchmark needs exactly one of {_in_words(list(KINDS))}")
    [kind] = named
    for key, value in data.items():
        if value and key not in kind.model_fields:
            owners = [name for name, other in KINDS.items() if key in other.model_fields]
            raise Invalid([key], f"`{key}` is only for {_in_words(owners)}")
    return kind.model_validate({key: data[key] for key in data if key in kind.model_fields})


def _in_words(keys: list[str]) -> str:
    *others, last = (f"`{key}`" for key in keys)
    return f"{', '.join(others)} and {last}" if others else last


AnyBenchmark = Annotated[SerializeAsAny[Benchmark], BeforeValidator(parse_benchmark)]
