"""One turn of a few steps, as two builds take them in a comparison."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Callable

from benchmark_ops.worker import clock
from benchmark_ops.worker.channel import Message


def take_turn(steps: Callable[[int], Message], warmup: int, count: int, core: int) -> Message:
    """Return the mean time of `count` steps, and what the scheduler did to them."""
    move_to(core)
    if warmup:
        steps(warmup)
    started, queued, cpu_time = clock.now(), scheduler_times()[1], clock.cpu_seconds()
    reply = steps(count)
    cpu_time = clock.cpu_seconds() - cpu_time
    queued = scheduler_times()[1] - queued
    elapsed = clock.now() - started
    return {
        "step_time": sum(reply["times"]) / len(reply["times"]) / reply.get("calls", 1),
        "elapsed": elapsed,
        "queued": queued,
        "cpu_time": cpu_time,
    }


def move_to(core: int) -> None:
    """Cores differ in speed. The thread stays there unless it has cause to move, and may move."""
    allowed = os.sched_getaffinity(0)
    if core in allowed:
        os.sched_setaffinity(0, {core})
        os.sched_setaffinity(0, allowed)


def scheduler_times(thread: str = "thread-self") -> tuple[float, float]:
    """Return how long a thread has run, and been ready to run while others had its core."""
    with contextlib.suppress(FileNotFoundError):  # a sandbox's kernel may not count it
        running, queued, _ = Path(f"/proc/{thread}/schedstat").read_bytes().split()
        return int(running) / 1e9, int(queued) / 1e9
    return 0.0, 0.0
