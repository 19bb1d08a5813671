"""How much of a trial's time was its own, and not spent waiting for cores that others had."""

import contextlib
import os
import time
from pathlib import Path

import psutil

from benchmark_ops.runtime.machine.hardware import cpu_quota

_SHORTEST_INTERVAL = 0.002
_LONGEST_INTERVAL = 0.1
_AGE_SHARE = 0.02  # the interval's, so that a sleep's ends are known to about 1% of the trial
_MOST_COST = 0.1  # the share of a core that sampling may take, for a trial of many threads
_LARGEST_FILE = 1 << 16


class OwnTime:
    """Samples the states of all threads below a worker, from the moment that it is made.

    Own time is the time in which no thread could run, and the CPU time divided by the threads that
    could. So sleeps, I/O and lost parallelism count in full.
    """

    def __init__(self, worker_pid: int) -> None:
        self._worker_pid = worker_pid
        self._quota = cpu_quota()
        self._asleep = self._awake = self._core_seconds = 0.0
        self._cores = 1.0  # that it could use at the last sample
        self._began = self._sampled = time.monotonic()
        self.next_sample = self._began + _SHORTEST_INTERVAL

    def sample(self) -> None:
        now, cpu_time = time.monotonic(), time.thread_time()
        cores = self._usable_cores()
        # The state changed at an unknown moment since the last sample, so each gets half.
        for state in (self._cores, cores):
            self._add(state, (now - self._sampled) / 2)
        self._cores, self._sampled = cores, now
        by_age = min((now - self._began) * _AGE_SHARE, _LONGEST_INTERVAL)
        by_cost = (time.thread_time() - cpu_time) / _MOST_COST
        self.next_sample = now + max(_SHORTEST_INTERVAL, by_age, by_cost)

    def share(self, cpu_time: float, wall_time: float) -> float:
        """Return own time over wall time, for the work that has just ended."""
        self._add(self._cores, max(0, self._began + wall_time - self._sampled))
        parallelism = self._core_seconds / self._awake
        return min(1.0, (self._asleep + cpu_time / parallelism) / wall_time)

    def _add(self, cores: float, seconds: float) -> None:
        if cores:
            self._awake += seconds
            self._core_seconds += cores * seconds
        else:
            self._asleep += seconds

    def _usable_cores(self) -> float:
        """Return how many cores the trial would use now, if it had the machine to itself."""
        runnable, allowed = 0, set()
        processes = _children(self._worker_pid, self._worker_pid)
        for pid in processes:
            for thread in _threads(pid):
                if _is_runnable(pid, thread):
                    with contextlib.suppress(OSError):  # it has just ended
                        allowed |= os.sched_getaffinity(thread)
                        runnable += 1
                processes += _children(pid, thread)
        if runnable:
            return min(runnable, len(allowed), self._quota)
        # At a trial's two ends, the worker itself may be waiting for a core.
        return float(not processes or _is_runnable(self._worker_pid, self._worker_pid))


def can_sample_threads() -> bool:
    return Path("/proc/thread-self/children").exists()  # a sandbox's kernel may not have it


def cpu_time_so_far(worker_pid: int) -> float:
    """Return the CPU time of the processes below a worker, with that of their ended children."""
    seconds = 0.0
    for process in psutil.Process(worker_pid).children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            clock = ~process.pid << 3 | 2  # as clock_getcpuclockid(3); /proc counts in 10 ms ticks
            times = process.cpu_times()
            seconds += time.clock_gettime(clock) + times.children_user + times.children_system
    return seconds


def _threads(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208
    except OSError:
        return []


def _children(pid: int, thread: int) -> list[int]:
    return list(map(int, _read(f"/proc/{pid}/task/{thread}/children").split()))


def _is_runnable(pid: int, thread: int) -> bool:
    return _read(f"/proc/{pid}/task/{thread}/stat").rpartition(b") ")[2].startswith(b"R")


def _read(path: str) -> bytes:
    """Return nothing for a thread that has ended. Through pathlib this costs far more."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, _LARGEST_FILE)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
