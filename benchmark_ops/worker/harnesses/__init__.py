"""Benchmarks that were written for asv, pytest or Google Benchmark.

The module of each is a `Harness`, which sets a case up, hands over a `Subject`, and tears it down.
"""

from __future__ import annotations

from typing import Any, Callable

from benchmark_ops.worker.channel import Message

# What one visit to a case takes, unless its calls are too slow for that.
WARMUP_SECONDS = 0.01
VISIT_SECONDS = 0.05


class Failed(Exception):
    """What the harness reported, whose words need no traceback of ours."""


class NoSuchCase(LookupError):
    """The benchmarks could be loaded, and none has the name."""


class Subject:
    """A case between its set-up and its teardown."""

    is_python = False  # it times a call in this process, which `next_call` gives

    def measure(self) -> Message:
        """Return a visit's `step_time` and `samples`, or else a `type`, `unit` and `value`.

        It may also have a `calibration`, which saves `warm_up` from finding the same.
        """
        raise NotImplementedError

    def warm_up(self, earlier: Message | None = None) -> Message:
        """Get ready for turns, and return the `step_seconds` that one step takes in all.

        Without them, the harness has fixed what is run, and all of that is one turn.
        `earlier` is what this returned in another process.
        """
        return {}

    def turn(self, warmup: int, count: int, core: int) -> Message:
        raise NotImplementedError

    def next_call(self) -> Callable[[], Any]:
        """Do the set-up that one call needs, and return that call."""
        raise NotImplementedError


class Harness:
    survives_failures = False  # a case that fails cannot have damaged this process

    def cases(self) -> Message:
        """Return the names of the `cases`, and of the modules that are `broken`."""
        raise NotImplementedError

    def find(self, case: str) -> Message:
        """Return the case's own `timeout`, and a `preparation_timeout` if it needs `prepare`."""
        return {}

    def prepare(self, case: str) -> None:
        """Do the work that several cases share."""

    def run(self, case: str, work: Callable[[Subject], None]) -> None:
        """Call `work` once. Raise the case's failure, or `Unsupported` if it skips itself."""
        raise NotImplementedError

    def remarks(self) -> Message:
        """Return the other numbers and texts that the last case gave, by their names."""
        return {}
