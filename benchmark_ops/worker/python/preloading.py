"""Finds the imports that a warm parent could make beforehand, to the same effect."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from typing import Any

from benchmark_ops.worker.frameworks import FRAMEWORKS

# Only these, and never the user's own modules, which may start threads or touch a GPU.
_SAFE_TO_FORK = {"numpy"} | {
    framework.MODULE for framework in FRAMEWORKS.values() if framework.IS_SAFE_TO_FORK
}


class ImportWatch:
    """Make it before the user's folders join `sys.path`, which then is still the parent's."""

    def __init__(self) -> None:
        self._path, self._variables = list(sys.path), _variables()
        self._seen: list[str] = []
        sys.addaudithook(self._note)

    def preload(self) -> list[str]:
        """Return the modules so far, without those of which a parent would get another copy."""
        names = []
        for name in self._seen:
            usual = PathFinder.find_spec(name, self._path)
            if usual and usual.origin == getattr(sys.modules.get(name), "__file__", ""):
                names.append(name)
        return names

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "import":
            return
        name = arguments[0].partition(".")[0]
        if name not in _SAFE_TO_FORK or name in sys.modules or name in self._seen:
            return
        # A module that sets a variable and then imports a framework must go on doing both.
        if _variables() == self._variables:
            self._seen.append(name)


def _variables() -> dict[str, str]:
    return {name: text for name, text in os.environ.items() if not name.startswith("PYTEST_")}
