"""Imports one module of benchmarks, and says what is in it."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import FRAMEWORKS
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.targets import Found, call, find, methods_of

# Only these, and never the user's own modules, which may start threads or touch a GPU.
_SAFE_TO_FORK = {"numpy"} | {
    framework.MODULE for framework in FRAMEWORKS.values() if framework.IS_SAFE_TO_FORK
}


class Session:
    def __init__(self, job: Message) -> None:
        enter(job)
        self._preload: list[str] = []
        self._untouched = dict(os.environ), list(sys.path)
        sys.addaudithook(self._watch_imports)
        module = find(job["target"]).module
        self._preload = [name for name in self._preload if name in sys.modules]
        self.ready = {"module": module.__name__, "is_package": hasattr(module, "__path__")}
        self._untouched = {}, []

    def describe(self, target: str, selectors: list[str], **arguments: Any) -> Message:
        found = find(target)
        methods = []
        if inspect.isclass(found.owner) and not found.method:
            methods = methods_of(_instance(found, **arguments), found.selectors + selectors)
        return {"methods": methods, "preload": self._preload}

    def close(self) -> None:
        pass

    def _watch_imports(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note each import that a parent could make beforehand, to the same effect."""
        if event != "import":
            return
        name = arguments[0].partition(".")[0]
        if name not in _SAFE_TO_FORK or name in sys.modules or name in self._preload:
            return
        is_shadowed = Path(name).exists() or Path(f"{name}.py").exists()
        # A module that sets a variable and then imports a framework must go on doing both.
        is_untouched = (dict(os.environ), sys.path) == self._untouched
        if is_untouched and not is_shadowed:
            self._preload.append(name)


def _instance(found: Found, given: Message, offered: Message) -> Any:
    """Return an instance, since a constructor may add methods, or else the class.

    The constructor may need a GPU or data, which `resolve` lacks.
    """
    given.pop("method", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Exception):
        if offered:
            offered = {**offered, "output_dir": folder}
        return call(found.owner, given, offered)
    return found.owner
