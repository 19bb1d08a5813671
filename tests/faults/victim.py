"""The real command, forked from a warm process, which signals itself at a chosen point.

A point is a step and a count of the calls that our code has made or returned from within it.
"""

import importlib
import json
import os
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import benchmark_ops
from benchmark_ops.cli.main import main
from benchmark_ops.storage import google_errors

STEPS = (
    *("start", "resolve", "plan", "stage", "measure", "profile", "summarize"),
    *("detect", "confirm", "publish", "verdict"),
)
_OURS = str(Path(benchmark_ops.__file__).parent)
_FUNCTIONS = {"measure": "measure_on", "summarize": "write_draft", "confirm": "confirm_together"}
_ENTRIES = {
    getattr(
        importlib.import_module(f"benchmark_ops.pipeline.{step}"),
        _FUNCTIONS.get(step, step),
    ).__code__: number
    for number, step in enumerate(STEPS)
}
for name in ("pipeline.in_order", "report.terminal", "storage.duckdb_queries"):
    importlib.import_module(f"benchmark_ops.{name}")


class Tripwire:
    def __init__(self, point):
        self.point = point
        self.step, self.calls = -1, Counter()

    def __call__(self, frame, event, _):
        code = frame.f_code
        is_over = event == "return" and _ENTRIES.get(code) == len(STEPS) - 1
        if not is_over and not (
            event in ("call", "c_return") and code.co_filename.startswith(_OURS)
        ):
            return
        self.step = max(self.step, _ENTRIES.get(code, -1))
        if self.step < 0:
            return
        self.calls[STEPS[self.step]] += 1
        if is_over:
            sys.setprofile(None)
        if self.point:
            step, count, how = self.point
            # A step can be shorter than it was when it was counted: then it is hit at its end.
            if is_over or self.step > STEPS.index(step) or self.calls[step] >= count:
                sys.setprofile(None)
                os.kill(os.getpid(), how)


def command(arguments, variables, record, point):
    """Leaves its output, and its count of calls in each step, in the folder `record`."""
    os.environ.clear()
    os.environ.update(variables)
    for descriptor, name in ((1, "out"), (2, "errors")):
        os.dup2(os.open(record / name, os.O_WRONLY | os.O_CREAT), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    google_errors.CALL_SECONDS = float(variables.get("TEST_CALL_SECONDS", 60))
    google_errors.RETRY_SECONDS = float(variables.get("TEST_RETRY_SECONDS", 120))
    if "TEST_CALL_SECONDS" in variables:  # the clients' pauses between tries
        time.sleep = lambda seconds, sleep=time.sleep: sleep(seconds / 20)
    sys.argv = ["benchmark-ops", *arguments]
    tripwire = Tripwire(point)
    sys.setprofile(tripwire if point is not None else None)
    try:
        main()
    finally:
        sys.setprofile(None)
        (record / "calls").write_text(json.dumps(tripwire.calls))
