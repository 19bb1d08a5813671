"""Samples the main thread's stack on a timer's signal, and names functions alike in every build.

cProfile would make code with many small calls several times slower, and leave the rest as it is.
A command's interpreter loads this file by its path, so it imports nothing of ours.
"""

from __future__ import annotations

import opcode
import os
import signal
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

_SHORTEST_INTERVAL = 1e-4
_SAMPLES_TO_DOUBLE = 3000  # the interval grows, so that a long run costs little
_WORK_PER_SAMPLE = 10  # times what taking the sample cost, which a deep stack makes dear
_TOOL_ID = 4  # one of those that `sys.monitoring` leaves to any tool
_now = partial(time.perf_counter)  # as in clock.py, since a test may freeze `time`
_RESUME = opcode.opmap.get("RESUME")

_WORKER = str(Path(__file__).resolve().parents[1])
_STANDARD = os.path.dirname(os.__file__)  # noqa: PTH120
_INSTALLED = {"site-packages", "dist-packages"}
_IMPORTING = ("<frozen importlib", "<frozen runpy", "<frozen site", "<frozen zipimport")


class Sampler:
    def __init__(self) -> None:
        self._seconds: dict[tuple[int, ...], float] = defaultdict(float)  # the innermost first
        self._codes: dict[int, CodeType] = {}  # by id, since hashing one is slow
        self._is_running = False

    def start(self) -> None:
        signal.signal(signal.SIGALRM, self._sample)
        signal.siginterrupt(signal.SIGALRM, False)
        _check_signals_at_returns()
        self._is_running = True
        self._started = self._last = _now()
        signal.setitimer(signal.ITIMER_REAL, _SHORTEST_INTERVAL)

    def stop(self) -> None:
        self._is_running = False
        signal.setitimer(signal.ITIMER_REAL, 0)

    def profile(self, steps: int = 1, within: CodeType | None = None) -> dict[str, Any]:
        """Return each stack with its seconds in a step, and the functions that are on them.

        With `within`, only what that code calls counts.
        """
        modules = _modules_by_file()
        described = {key: _described(code, modules) for key, code in self._codes.items()}
        known = {key: facts for key, facts in described.items() if facts}
        samples = list(self._seconds.items())
        if within:
            top = id(within)
            samples = [(keys[: keys.index(top)], time) for keys, time in samples if top in keys]
        stacks = [
            [[known[key][0] for key in reversed(keys) if key in known], seconds / steps]
            for keys, seconds in samples
        ]
        return {"stacks": stacks, "functions": dict(known.values())}

    def _sample(self, _signal: int, frame: FrameType | None) -> None:
        """A sample counts for all the time since the last, since compiled code delays it."""
        if not self._is_running:
            return
        now = _now()
        if frame and _has_just_begun(frame):
            frame = frame.f_back
        keys = []
        while frame:
            code = frame.f_code
            self._codes[id(code)] = code
            keys.append(id(code))
            frame = frame.f_back
        self._seconds[tuple(keys)] += now - self._last
        self._last = _now()
        interval = _SHORTEST_INTERVAL + (now - self._started) / _SAMPLES_TO_DOUBLE
        signal.setitimer(signal.ITIMER_REAL, max(interval, _WORK_PER_SAMPLE * (self._last - now)))


def _has_just_begun(frame: FrameType) -> bool:
    return frame.f_lasti < 0 or frame.f_code.co_code[frame.f_lasti] == _RESUME


def _check_signals_at_returns() -> None:
    """Python handles a signal only at a call or in a loop, so `return a @ b` would be missed."""
    monitoring = getattr(sys, "monitoring", None)  # from Python 3.12
    if monitoring and not monitoring.get_tool(_TOOL_ID):
        monitoring.use_tool_id(_TOOL_ID, "benchmark-ops")
        monitoring.register_callback(_TOOL_ID, monitoring.events.PY_RETURN, lambda _c, _o, _v: None)
        monitoring.set_events(_TOOL_ID, monitoring.events.PY_RETURN)


def _modules_by_file() -> dict[str, str]:
    modules: dict[str, str] = {}
    for name, module in list(sys.modules.items()):
        try:  # asking a lazy module itself would import it
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str) and name != "__main__":
            modules.setdefault(file, name)
    return modules


def _described(code: CodeType, modules: dict[str, str]) -> tuple[str, dict[str, str]] | None:
    """Return its name and its facts, or None for our own code and the import machinery."""
    file = code.co_filename
    if file.startswith((_WORKER, *_IMPORTING)):
        return None
    module = modules.get(file) or Path(file).stem.removeprefix("<frozen ").strip("<>")
    origin = "standard" if file.startswith((_STANDARD, "<frozen ")) else "own"
    if _INSTALLED.intersection(Path(file).parts):
        origin = "package"
        module = module.partition(".")[0]  # its private modules are renamed between versions
    name = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
    place = f"{Path(file).name}:{code.co_firstlineno}"
    return f"{module}.{name}", {"origin": origin, "place": place}
