"""A fixed workload and the cores' load, which show whether the machine is as it was."""

import functools
import itertools
import os
import statistics
import time
import timeit
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import psutil

from benchmark_ops.records import Control
from benchmark_ops.worker.turns import move_to

_FRESH_SECONDS = 0.5  # the workload takes about 20 ms, and runs no more often than this
_TRIES = 3
_LOOP_STEPS = 20_000
_MOST_CORES = 4
_MEMORY_FLOATS = 4 << 20  # 32 MiB, which is more than a core's share of the caches
_HANDED_FLOATS = 32 << 10  # 256 KiB, which fits in one core's own cache
_HANDOVERS = 7
_TICK_SECONDS = 0.02  # the kernel's count of busy time can be off by this much


class ControlReader:
    """Watches the machine from its making until `control`. It never works while a trial does."""

    def __init__(self, worker_pid: int) -> None:
        self._worker_pid = worker_pid
        self._cores = sorted(os.sched_getaffinity(0))
        self._started = time.monotonic()
        self._busy, self._own = self._busy_seconds(), self._own_seconds()
        self._times: list[tuple[float, float, float]] = []
        self.run_workload()

    def run_workload(self) -> None:
        self._times.append(_workload_times(int(time.monotonic() / _FRESH_SECONDS)))

    def control(self) -> Control:
        elapsed = time.monotonic() - self._started
        busy = self._busy_seconds() - self._busy
        others = busy - (self._own_seconds() - self._own) - _TICK_SECONDS
        compute, memory, handover = map(statistics.fmean, zip(*self._times, strict=True))
        return Control(
            compute=compute,
            memory=memory,
            handover=handover,
            busy_cores=min(max(others / elapsed, 0), len(self._cores)),
            idle_cores=max(len(self._cores) - busy / elapsed, 0),
        )

    def _busy_seconds(self) -> float:
        """Return how long our cores have worked for anyone, the hypervisor's other guests too."""
        times = psutil.cpu_times(percpu=True)
        ours = [times[core] for core in self._cores if core < len(times)]
        return sum(core.user + core.nice + core.system + core.steal for core in ours)

    def _own_seconds(self) -> float:
        """Return this process's CPU time, with the worker's and that of its finished trials."""
        seconds = time.process_time()
        with suppress(psutil.NoSuchProcess):
            worker = psutil.Process(self._worker_pid).cpu_times()
            seconds += worker.user + worker.system + worker.children_user + worker.children_system
        return seconds


@functools.lru_cache(maxsize=1)
def _workload_times(_period: int) -> tuple[float, float, float]:
    """Return the seconds of the loop, as a mean over cores, of the pass and of a handover."""
    cores = sorted(os.sched_getaffinity(0))[:_MOST_CORES]
    loops = []
    for core in cores:
        move_to(core)
        loops.append(_shortest_time(lambda: sum(step * step % 7 for step in range(_LOOP_STEPS))))
    floats = np.ones(_MEMORY_FLOATS)
    return statistics.fmean(loops), _shortest_time(floats.sum), _handover_time(cores)


def _handover_time(cores: list[int]) -> float:
    """A hypervisor can move cores apart, which only threads that share data feel."""
    if len(cores) < 2:
        return 0
    floats = np.ones(_HANDED_FLOATS)
    times = []
    for core in itertools.islice(itertools.cycle(cores), _HANDOVERS):
        move_to(core)
        times.append(timeit.timeit(lambda: floats.fill(1), number=1))
    return statistics.median(times)


def _shortest_time(work: Callable[[], object]) -> float:
    """The shortest of a few leaves out waiting for a core, which `busy_cores` tells."""
    return min(timeit.repeat(work, number=1, repeat=_TRIES))
