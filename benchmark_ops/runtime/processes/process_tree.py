"""Watches a trial's processes from outside, cheaply enough not to disturb them."""

import contextlib
import time

import psutil


class ProcessTree:
    """Everything below the worker. Orphans pass to the worker, so nothing leaves the tree."""

    def __init__(self, worker_pid: int) -> None:
        self._worker_pid = worker_pid
        self._members: dict[int, psutil.Process] = {}
        # Only new processes are looked at, which makes a sample 20 times cheaper than a full scan.
        self._seen = set(psutil.pids())
        self._largest_sum = 0
        self._next_walk = 0.0
        self.peak_memory = self.resident = 0

    def __len__(self) -> int:
        return len(self._members)

    @property
    def pids(self) -> list[int]:
        return list(self._members)

    def sample(self) -> None:
        self._find_members()
        resident = 0
        for process in self._members.values():
            with contextlib.suppress(psutil.Error):
                resident += process.memory_info().rss
        self.resident = resident
        if len(self._members) < 2:
            return  # the kernel itself records each single process's peak
        # That sum counts shared pages once for each sharer. The true figure costs a walk through
        # the page tables, so it is read when the sum grows, and else for 1% of the time at most:
        # writing to shared pages takes memory without changing the sum.
        now = time.monotonic()
        if resident > self._largest_sum * 1.02 or now >= self._next_walk:
            self._largest_sum = max(self._largest_sum, resident)
            self.peak_memory = max(self.peak_memory, sum(map(_share, self._members.values())))
            self._next_walk = now + 100 * (time.monotonic() - now)

    def _find_members(self) -> None:
        pids = set(psutil.pids())
        children: dict[int, list[psutil.Process]] = {}
        for pid in pids - self._seen:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                children.setdefault(process.ppid(), []).append(process)
        self._seen = pids
        self._members = {pid: process for pid, process in self._members.items() if pid in pids}
        parents = [self._worker_pid, *self._members]
        for parent in parents:
            for child in children.pop(parent, []):
                self._members[child.pid] = child
                parents.append(child.pid)


def _share(process: psutil.Process) -> int:
    """A process's own memory, and its share of what it has in common with others."""
    try:
        return int(process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss)
    except psutil.Error:
        return 0
