"""A class's trial has a folder of its own, as PerfZero calls an execution."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import psutil

from benchmark_ops.records import Record, Stored

EXECUTIONS = "executions.json"
_SAMPLE_SECONDS = 1.1


class Execution(Record):
    folder: str
    started: float
    frameworks: dict[str, str]  # each one's build
    reports: str | None = None  # as JSON text, since they may hold NaN; none after an exception
    seconds: float | None = None
    is_wrong: bool = False  # a metric was outside its bounds, or not finite
    usage: tuple[dict[str, int | float], ...] = ()


class Executions(Stored):
    executions: tuple[Execution, ...]


def new_folder(parent: Path, execution_id: str | None) -> Path:
    name = execution_id or f"{datetime.now().astimezone():%Y-%m-%d-%H-%M-%S-%f}"
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := parent / (name if number == 1 else f"{name}-{number}")).mkdir()
            break
    return folder


@contextmanager
def sampled_usage(worker_pid: int, samples: list[Any]) -> Iterator[None]:
    """Adds the trial's processes' memory and CPU use to `samples` now and then, and at the end."""
    started, stop = time.monotonic(), threading.Event()
    processes = psutil.Process(worker_pid).children
    last = started, sum(_usage(process)[2] for process in processes(recursive=True))

    def sample() -> None:
        nonlocal last
        with suppress(psutil.Error, ValueError):  # the trial has died
            rss, vms, cpu = map(sum, zip(*map(_usage, processes(recursive=True)), strict=True))
            now = time.monotonic()
            # The kernel counts CPU time in hundredths of a second, too coarse for a short span.
            percent = round(100 * max(0, cpu - last[1]) / max(now - last[0], 0.1), 1)
            samples.append({"time": now - started, "rss": rss, "vms": vms, "cpu_percent": percent})
            last = now, cpu

    def keep_sampling() -> None:
        while not stop.wait(_SAMPLE_SECONDS):
            sample()

    (thread := threading.Thread(target=keep_sampling)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        sample()


def _usage(process: psutil.Process) -> tuple[int, int, float]:
    try:
        memory = process.memory_info()
        return memory.rss, memory.vms, sum(process.cpu_times()[:4])
    except psutil.Error:
        return 0, 0, 0
