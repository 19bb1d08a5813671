"""The two sides' servers, of which only one works at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.measurement.parents import Need
from benchmark_ops.runtime.processes.failures import CaseFailed, named
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.server_usage import STARTUP_METRICS


class PairedServers:
    """For sides without servers, it does nothing."""

    def __init__(self, sides: list[Runner]) -> None:
        self._sides = sides
        self.seconds = 0.0  # spent on starting them
        # A server takes all of a GPU's memory that it finds, so there the second would get less.
        self._one_at_a_time = any(side.gpus for side in sides)

    @contextmanager
    def turn_of(self, side: Runner) -> Iterator[None]:
        if not side.server:
            yield
            return
        if not side.server.is_running:
            started = time.monotonic()
            self._start(side)
            self.seconds += time.monotonic() - started
        yield
        if self._one_at_a_time:
            side.server.stop()
        else:
            side.server.pause()

    def renew_for(self, need: Need) -> None:
        """A difference may be the luck of two processes. New ones take at most half of the time."""
        servers = [side.server for side in self._sides if side.server]
        if need != "fresh" or not servers:
            return
        served = time.monotonic() - max(server.ready_since for server in servers)
        if served >= sum(server.startup_time for server in servers):
            for server in servers:
                server.stop()

    def renew_to_time(self, comparisons: list[PairedComparison]) -> None:
        """A start that was slow may only have found the caches cold, so it is timed again."""
        if any(it.is_open(name) for it in comparisons for name in STARTUP_METRICS):
            for side in self._sides:
                if side.server:
                    side.server.stop()

    def _start(self, side: Runner) -> None:
        others = [it.server for it in self._sides if it.server and it.server.is_running]
        with named(side.name):
            try:
                side.start_server()
            except CaseFailed:
                if not others:
                    raise
                # The two may not fit side by side, or may both want one file or port.
                self._one_at_a_time = True
                for server in others:
                    server.stop()
                side.start_server()
