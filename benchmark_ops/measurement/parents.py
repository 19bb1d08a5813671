"""Replaces the two sides' warm parents, whose memory layouts and hash seeds their forks share.

A layout alone can make a loop 8% slower. So a verdict needs many of them, and a screen, which has
time for few, gives both sides the same one.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from benchmark_ops.runtime.processes.fixed_layout import can_fix_layout
from benchmark_ops.runtime.processes.padding import padding
from benchmark_ops.runtime.runner import Runner

# "alike" have one layout, "varied" are replaced now and then, and "fresh" serve one pair.
Need = Literal["alike", "varied", "fresh"]

_START_SECONDS = 0.05  # what a new parent costs, beyond its imports
# How many times that cost passes between renewals. Alike parents still differ in their hash seeds.
_WORK_PER_RENEWAL: dict[Need, float] = {"alike": 8, "varied": 2, "fresh": 0}


def start_alike(sides: list[Runner]) -> None:
    """Start a screen's parents at once, before their runners are opened."""
    if not _has_imports(sides):
        return
    _set_layout(sides, is_fixed=can_fix_layout())
    with ThreadPoolExecutor(len(sides)) as threads:
        list(threads.map(lambda side: side.setup.pool.warm(side.parent, side.gpus), sides))


class Parents:
    def __init__(self, sides: list[Runner]) -> None:
        self._sides = sides
        self.seconds = 0.0  # spent on starting new ones
        self._renewed = time.monotonic()

    def renew_for(self, need: Need, times_imports: bool) -> None:
        """Start new parents if they are due: both at once, unless a trial reports their imports."""
        if not _has_imports(self._sides):
            return
        if need == "alike" and not can_fix_layout():
            need = "varied"
        workers = [side.context.worker for side in self._sides]
        cost = sum(worker.import_time + _START_SECONDS for worker in workers)
        is_due = time.monotonic() - self._renewed >= _WORK_PER_RENEWAL[need] * cost
        is_alike = need == "alike"
        if not is_due and self._sides[0].parent.has_fixed_layout == is_alike:
            return
        started = time.monotonic()
        at_once = 1 if times_imports else len(self._sides)
        _set_layout(self._sides, is_fixed=is_alike)
        with ThreadPoolExecutor(at_once) as threads:
            variables = [{} if is_alike else padding() for _ in self._sides]
            list(threads.map(Runner.renew_parent, self._sides, variables))
        self._renewed = time.monotonic()
        self.seconds += self._renewed - started


def _has_imports(sides: list[Runner]) -> bool:
    """Without any, each trial starts afresh, and its parent's layout is of no account."""
    return any(side.parent.imports for side in sides)


def _set_layout(sides: list[Runner], is_fixed: bool) -> None:
    for side in sides:
        side.parent = side.parent._replace(has_fixed_layout=is_fixed)
