"""Benchmarks of this tool itself. docs/performance.md has the latest figures."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

TOOL = str(Path(sys.executable).with_name("benchmark-ops"))


class Figure(NamedTuple):
    name: str
    measured: str
    baseline: str
    target: str = ""


NO_GPU = Figure("not run", "there is no GPU", "NVML finds none")


def seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The median of a few calls."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return median(times)


def quietly(*command: object, check: bool = True) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if check and done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return done.stdout
