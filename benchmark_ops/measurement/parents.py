"""Replaces the two sides' warm parents, whose memory layouts and hash seeds their forks share.

A layout alone can make a loop 8% slower. So a verdict needs many of them, and a screen, which has
time for few, gives both sides the same one.
"""

import ctypes
import functools
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal
from weakref import WeakSet

from benchmark_ops.runtime.processes.padding import padding
from benchmark_ops.runtime.processes.worker_process import Worker
from benchmark_ops.runtime.runner import Runner

# "alike" have one layout, "varied" are replaced now and then, and "fresh" serve one pair.
Need = Literal["alike", "varied", "fresh"]

_START_SECONDS = 0.05  # what a new parent costs, beyond its imports
# How many times that cost passes between renewals. Alike parents still differ in their hash seeds.
_WORK_PER_RENEWAL: dict[Need, float] = {"alike": 8, "varied": 2, "fresh": 0}
_ADDR_NO_RANDOMIZE = 0x0040000  # see personality(2)

# A parent outlives a comparison, and the next case need not import its framework again.
_with_fixed_layout: WeakSet[Worker] = WeakSet()


class Parents:
    def __init__(self, sides: list[Runner]) -> None:
        self._sides = sides
        self.seconds = 0.0  # spent on starting new ones
        self._renewed = time.monotonic()

    def renew_for(self, need: Need, times_imports: bool) -> None:
        """Start new parents if they are due: both at once, unless a trial reports their imports."""
        if not any(side.parent.imports for side in self._sides):  # its trials start afresh
            return
        if need == "alike" and not _can_fix_layout():
            need = "varied"
        workers = [side.context.worker for side in self._sides]
        cost = sum(worker.import_time + _START_SECONDS for worker in workers)
        is_due = time.monotonic() - self._renewed >= _WORK_PER_RENEWAL[need] * cost
        is_alike = need == "alike"
        if not is_due and all((worker in _with_fixed_layout) == is_alike for worker in workers):
            return
        started = time.monotonic()
        at_once = 1 if times_imports else len(self._sides)
        with ThreadPoolExecutor(at_once, initializer=_fix_layout if is_alike else None) as threads:
            variables = [{} if is_alike else padding() for _ in self._sides]
            list(threads.map(Runner.renew_parent, self._sides, variables))
        if is_alike:
            _with_fixed_layout.update(side.context.worker for side in self._sides)
        self._renewed = time.monotonic()
        self.seconds += self._renewed - started


def _fix_layout() -> bool:
    """Turn off address randomization for what this one thread starts. Return whether it could."""
    personality = ctypes.CDLL(None).personality
    return bool(personality(personality(-1) | _ADDR_NO_RANDOMIZE) != -1)


@functools.cache
def _can_fix_layout() -> bool:
    """A container's default seccomp profile refuses it."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_fix_layout).result()
