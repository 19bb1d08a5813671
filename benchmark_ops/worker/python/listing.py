"""Imports one module of benchmarks, and says what is in it."""

from __future__ import annotations

import contextlib
import inspect
import tempfile
from typing import Any

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.preloading import ImportWatch
from benchmark_ops.worker.python.targets import Found, call, find, methods_of


class Session:
    def __init__(self, job: Message) -> None:
        watch = ImportWatch()
        enter(job)
        module = find(job["target"]).module
        self._preload = watch.preload()
        self.ready = {"module": module.__name__, "is_package": hasattr(module, "__path__")}

    def describe(self, target: str, selectors: list[str], **arguments: Any) -> Message:
        found = find(target)
        methods = []
        if inspect.isclass(found.owner) and not found.method:
            methods = methods_of(_instance(found, **arguments), found.selectors + selectors)
        return {"methods": methods, "preload": self._preload}

    def close(self) -> None:
        pass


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
