"""From a dotted name to the function, class or methods that it names."""

from __future__ import annotations

import importlib
import inspect
import re
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, NamedTuple

FILTER = "filter:"
MOST_METHODS = 10_000


class Found(NamedTuple):
    module: ModuleType
    owner: Any  # a function or a class
    method: str | None  # if the name is of one method
    selectors: list[str]


def find(target: str) -> Found:
    path, *pattern = re.split(f"[.:](?={FILTER})", target, maxsplit=1)
    name, *rest = re.split("[.:]", path)
    owner: Any = importlib.import_module(name)
    module = owner
    if (
        Path(f"{name}.py").exists()
        and Path(getattr(owner, "__file__", "")) != Path.cwd() / f"{name}.py"
    ):
        raise ImportError(f"{name}.py has the name of a module of Python's own: rename it")
    # Not pkgutil.resolve_name, which hides a module's own ImportError.
    while rest and inspect.ismodule(owner):
        module, part = owner, rest.pop(0)
        is_submodule = hasattr(module, "__path__") and not hasattr(module, part)
        name = f"{module.__name__}.{part}"
        owner = importlib.import_module(name) if is_submodule else getattr(module, part)
    if not callable(owner) or len(rest) + len(pattern) > inspect.isclass(owner):
        raise TypeError(f"{target} is not a function, a class, or a class's method or filter")
    return Found(module, owner, rest[0] if rest else None, pattern)


def call(function: Callable[..., Any], given: dict[str, Any], offered: dict[str, Any]) -> Any:
    """With all of `given`, and those of `offered` that it takes."""
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    taken = {key: value for key, value in offered.items() if takes_any or key in parameters}
    return function(**{**taken, **given})


def methods_of(holder: Any, selectors: list[str]) -> list[str]:
    """`holder` is a class or its instance. A named method is listed even if it is absent."""
    methods: list[str] = []
    for selector in selectors or [f"{FILTER}benchmark"]:
        if not selector.startswith(FILTER):
            methods.append(selector)
            continue
        names = filter(re.compile(selector[len(FILTER) :]).match, dir(holder))
        # A filter that matches nothing stays as a case, which fails by its name.
        methods += [name for name in names if callable(getattr(holder, name))] or [selector]
    if len(methods) > MOST_METHODS:
        raise ValueError(f"it has more than the limit of {MOST_METHODS:,} methods")
    return list(dict.fromkeys(methods))
