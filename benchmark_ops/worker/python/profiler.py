"""Profiles Python code with cProfile, and names its functions alike in every build.

A command's interpreter loads this file by its path, so it imports nothing of ours.
"""

from __future__ import annotations

import cProfile
import os
import re
import sys
import sysconfig
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

_WORKER = str(Path(__file__).resolve().parents[1])
_STANDARD = sysconfig.get_path("stdlib")
_INSTALLED = ("site-packages", "dist-packages")
_IMPORTING = ("<frozen importlib", "<frozen runpy", "<frozen site")
_COMPILED = re.compile(r"<(?:built-in (?:method|function) )?([\w.]+)>")
_METHOD = re.compile(r"<method '(\w+)' of '([\w.]+)' objects>")
_CALLS_TO_CALIBRATE = 2000
_CALIBRATIONS = 3


class Profiler:
    def __init__(self) -> None:
        self._profile = cProfile.Profile()
        self.start, self.stop = self._profile.enable, self._profile.disable

    def graph(self, steps: int = 1) -> dict[str, Any]:
        """Return each function's own seconds in a step, and what each spent for each caller."""
        inner, outer = min(_overhead() for _ in range(_CALIBRATIONS))
        names = _Names()
        own: dict[str, float] = defaultdict(float)
        edges = []
        for entry in self._profile.getstats():
            name, callees = names.of(entry.code), entry.calls or []
            overhead = entry.callcount * inner + sum(edge.callcount for edge in callees) * outer
            own[name] += max(0, entry.inlinetime - overhead) / steps
            edges += [[name, names.of(e.code), e.inlinetime, e.totaltime] for e in callees]
        return {"own": own, "edges": edges, "functions": names.functions}


def _overhead() -> tuple[float, float]:
    """Return the seconds that profiling one call adds to the function, and to its caller."""

    def callee() -> None:
        pass

    def caller() -> None:
        for _ in range(_CALLS_TO_CALIBRATE):
            callee()

    started = time.perf_counter()
    caller()
    plain = time.perf_counter() - started
    profile = cProfile.Profile()
    profile.runcall(caller)
    seconds = {entry.code: entry.inlinetime for entry in profile.getstats()}
    inner, outer = seconds[callee.__code__], seconds[caller.__code__]
    added = max(0, 1 - plain / (inner + outer)) / _CALLS_TO_CALIBRATE
    return inner * added, outer * added


class _Names:
    """`functions` describes each name. Our own code and the import machinery are left out."""

    def __init__(self) -> None:
        self.functions: dict[str, dict[str, Any]] = {}
        self._known: dict[tuple[Any, str], str] = {}
        self._files: dict[str, str] = {}  # by module
        for module_name, module in list(sys.modules.items()):
            # Asking a lazy module itself would import it.
            file = _attributes(module).get("__file__")
            if isinstance(file, str):
                self._files[module_name] = file
        self._modules = {file: name for name, file in reversed(list(self._files.items()))}

    def of(self, code: Any) -> str:
        key = code, getattr(code, "co_filename", "")
        if key not in self._known:
            describe = self._compiled if isinstance(code, str) else self._interpreted
            name, origin, place = describe(code)
            if origin:
                self.functions[name] = {"origin": origin, "place": place}
            self._known[key] = name
        return self._known[key]

    def _interpreted(self, code: Any) -> tuple[str, str | None, str | None]:
        file, module = code.co_filename, self._modules.get(code.co_filename, "__main__")
        if module == "__main__":
            module = Path(file).stem.removeprefix("<frozen ").strip("<>")
        origin = _origin_of(file)
        if origin == "package":  # its private modules change their names between versions
            module = module.partition(".")[0]
        name = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
        return f"{module}.{name}", origin, f"{Path(file).name}:{code.co_firstlineno}"

    def _compiled(self, text: str) -> tuple[str, str | None, str | None]:
        if method := _METHOD.fullmatch(text):
            name = f"{method[2]}.{method[1]}"
        elif function := _COMPILED.fullmatch(text):
            name = function[1]
        else:
            name = re.sub(" at 0x[0-9a-f]+", "", text)
        if name.startswith(("_lsprof.", "_imp.", "builtins.exec", "builtins.__import__")):
            return name, None, None
        top = name.partition(".")[0]
        if "." not in name or top not in self._files:
            return name.removeprefix("builtins."), "standard", None
        origin = _origin_of(self._files[top])
        if origin == "package" and not method:
            name = f"{top}.{name.rpartition('.')[2]}"
        return name, origin, None


def _attributes(module: object) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(module, "__dict__"))
    except AttributeError:
        return {}


def _origin_of(file: str) -> str | None:
    if file.startswith((_WORKER, *_IMPORTING)):
        return None
    if any(part in _INSTALLED for part in file.split(os.sep)):  # noqa: PTH206
        return "package"
    return "standard" if file.startswith((_STANDARD, "<frozen ")) else "own"
