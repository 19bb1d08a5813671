"""Finds the highest rate that a server bears."""

import math
from collections.abc import Callable

_CLOSE_ENOUGH = 1.04
_FIRST_STEP = 2.0
_STEP_FROM_EARLIER = 1.08  # which is squared at each further step
_LOWEST_SHARE = 1 / 8  # of one request at a time, below which requests hardly ever meet
_HIGHEST_RATE = 20_000


def highest_rate(
    bears: Callable[[float], bool], earlier: float | None, latency: float
) -> float | None:
    """Return a rate that it bore, within 4% of one that it did not, or None if it bears none.

    `earlier` is another trial's answer, and `latency` that of a lone request.
    """
    rate, step = (earlier, _STEP_FROM_EARLIER) if earlier else (1 / latency, _FIRST_STEP)
    low = high = None
    while not low or not high:
        if bears(rate):
            low, rate = rate, rate * step
        else:
            high, rate = rate, rate / step
        step = min(step**2, _FIRST_STEP)
        if not high and rate > _HIGHEST_RATE:
            return low
        if not low and rate < _LOWEST_SHARE / latency:
            return None
    while high / low > _CLOSE_ENOUGH:
        middle = math.sqrt(low * high)
        if bears(middle):
            low = middle
        else:
            high = middle
    return low
