"""Times one pass of an operator in batches of calls, once they have stopped getting faster."""

from __future__ import annotations

import resource
from functools import partial
from statistics import median
from typing import Callable

_SHORTEST_BATCH = {"cpu": 2e-4, "gpu": 1e-3}  # shorter calls are batched up to this
_LONG_CALL = 0.05  # after one of these, another tells little more
_FEWEST_SAMPLES = 3  # so that their median leaves out an interrupted one
_LONGEST_WARM_UP = 0.05  # for the allocator to settle, and again for the samples
_MOST_FAULTING = 12  # batches, for an allocator that never stops taking new pages
# Megabytes of data take this many calls to settle in a CPU's last cache, and double in speed.
_CACHING_CALLS = 32
_CACHING_SECONDS = 0.01
_SLOWEST_CACHED_CALL = 0.001  # a slower one computes, or has more data than that cache holds
_STILL_FALLING = 1.05  # earlier samples over later ones


class Batches:
    """`repeat` makes a number of calls, and `clock` gives the seconds of some work."""

    def __init__(
        self, repeat: Callable[[int], None], clock: Callable[[Callable[[], object]], float]
    ) -> None:
        self._repeat, self._clock = repeat, clock
        self.calls = 1  # in a batch
        self.seconds = 0.0  # of the latest batch
        self.warm_seconds = 0.0  # of the batch that ended the warm-up
        self._first_call = 0.0
        self._has_faulted = False
        self._calls_made = 0

    def make_first_calls(self, count: int) -> None:
        """They may load, compile or tune a kernel."""
        self._first_call = self._clock(partial(self._repeat, count)) / count

    def warm_up(self, device: str) -> None:
        """Find how many calls make a batch that is long enough to time."""
        while self.take() < _SHORTEST_BATCH[device]:
            self.calls *= 2
        if self._has_faulted:
            self.settle(min(_MOST_FAULTING, int(_LONGEST_WARM_UP / self.seconds)))
        if device == "cpu" and self.seconds < _SLOWEST_CACHED_CALL:
            self._fill_caches()
        self.warm_seconds = self.seconds

    def settle(self, most_batches: int) -> None:
        """Calls are several times slower until the allocator has touched the blocks it reuses."""
        for _ in range(most_batches):
            self.take()
            if not self._has_faulted:
                break

    def take(self) -> float:
        """Return the seconds of one more batch."""
        faults = _page_faults()
        self.seconds = self._clock(partial(self._repeat, self.calls))
        self._has_faulted = _page_faults() > faults
        self._calls_made += self.calls
        return self.seconds

    def samples(self, span: float, runs: int | None) -> list[float]:
        """Return the seconds for one call, in each batch that counts."""
        is_long = min(self._first_call, self.seconds) >= _LONG_CALL
        times = [self.seconds] if is_long or not self._has_faulted else []
        dropped = 0.0
        while True:
            while not self._is_enough(times, span, runs):
                times.append(self.take())
            if dropped + sum(times) > _LONGEST_WARM_UP + span or not _is_falling(times):
                return [time / self.calls for time in times]
            half = len(times) // 2
            dropped += sum(times[:half])
            del times[:half]

    def _fill_caches(self) -> None:
        spent = 0.0
        while self._calls_made < _CACHING_CALLS and spent < _CACHING_SECONDS:
            spent += self.take()

    def _is_enough(self, times: list[float], span: float, runs: int | None) -> bool:
        if runs:
            return len(times) * self.calls >= runs
        if len(times) < _FEWEST_SAMPLES:
            return sum(times) >= _LONG_CALL
        return sum(times) >= span


def _is_falling(times: list[float]) -> bool:
    half = len(times) // 2
    return half > 0 and median(times[:half]) > _STILL_FALLING * median(times[-half:])


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
