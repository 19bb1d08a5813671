"""Finds the tools and the importers, by the names of their modules."""

import importlib
import pkgutil
from functools import cache
from typing import cast

from benchmark_ops import compat
from benchmark_ops.compat.base import Importer, Tool


def tool_named(name: str) -> Tool:
    """Return the tool in the folder of this name, without loading any other."""
    return cast(Tool, importlib.import_module(f"{compat.__name__}.{name}.command"))


@cache
def importers() -> tuple[Importer, ...]:
    """Return the `IMPORTER` of each module, here or in a folder, whose name ends in `_results`."""
    found = []
    for module in pkgutil.walk_packages(compat.__path__, f"{compat.__name__}."):
        if module.name.endswith("_results"):
            found.append(importlib.import_module(module.name).IMPORTER)
    return tuple(found)
