"""The two ways to send requests. All are made beforehand, so that sending one takes no time."""

import itertools
import random
import time

from benchmark_ops.load.api import Api
from benchmark_ops.load.connections import Connections, Exchange

_LEAD_SECONDS = 0.005
_MOST_OPENED_AHEAD = 4  # an open loop's others are opened as they are needed


def closed_loop(api: Api, connections: Connections, streams: int, count: int) -> list[Exchange]:
    """Keep so many requests in flight."""
    exchanges = [api.exchange() for _ in range(count)]
    connections.open_ahead(streams)
    waiting = exchanges[::-1]
    while waiting or connections.busy:
        while waiting and connections.busy < streams:
            connections.send(waiting.pop())
        connections.wait()
    return exchanges


def open_loop(
    api: Api, connections: Connections, rate: float, count: int, draw: random.Random
) -> list[Exchange]:
    """Send each when it is due, however many are in flight."""
    exchanges = [api.exchange(due) for due in poisson_arrivals(rate, count, draw)]
    connections.open_ahead(_MOST_OPENED_AHEAD)
    start = time.monotonic() + _LEAD_SECONDS
    for exchange in exchanges:
        assert exchange.due is not None
        exchange.due += start
        while (seconds := exchange.due - time.monotonic()) > 0:
            connections.wait(seconds)
        connections.send(exchange)
    while connections.busy:
        connections.wait()
    return exchanges


def poisson_arrivals(rate: float, count: int, draw: random.Random) -> list[float]:
    """Return times from 0, stretched so that these few have exactly that rate."""
    *times, end = itertools.accumulate((draw.expovariate() for _ in range(count)), initial=0.0)
    return [time * count / rate / end for time in times]
