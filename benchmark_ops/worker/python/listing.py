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
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.targets import Found, call, find, methods_of

# Only these, and never the user's own modules, which may start threads or touch a GPU.
_SAFE_TO_FORK = ("numpy", "torch", "tensorflow")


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
        is_several = inspect.isclass(found.owner) and not found.method
        holder = _instance(found, **arguments) if is_several else None
        methods = methods_of(holder, found.selectors + selectors) if is_several else []
        return {"methods": methods, "preload": self._preload}

    def close(self) -> None:
        pass

    def _watch_imports(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A module that sets a variable and then imports a framework must go on doing both."""
        name = arguments[0].partition(".")[0] if event == "import" else None
        if name in _SAFE_TO_FORK and name not in sys.modules and name not in self._preload:
            is_shadowed = Path(name).exists() or Path(f"{name}.py").exists()
            if not is_shadowed and (dict(os.environ), sys.path) == self._untouched:
                self._preload.append(name)


def _instance(found: Found, given: Message, offered: Message) -> Any:
    """A constructor may add methods. It may also need a GPU or data, which `resolve` lacks."""
    given.pop("method", None)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Exception):
        return call(found.owner, given, {**offered, "output_dir": folder} if offered else {})
    return found.owner
