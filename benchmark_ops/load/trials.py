"""One trial's load, and the numbers that it comes to."""

import math
import random
import time
from collections import Counter

from benchmark_ops.load.api import Api, Job, Refused
from benchmark_ops.load.connections import Connections, Exchange
from benchmark_ops.load.loops import closed_loop, open_loop
from benchmark_ops.load.rate_search import highest_rate
from benchmark_ops.load.replies import Reply, reply_in

_FEWEST_IN_A_STREAM = 2
_MOST_IN_A_STREAM = 1000
_FEWEST_ARRIVALS = 10
_FEWEST_IN_A_PROBE = 30  # so that a tenth of them is more than one slow request
_MOST_ARRIVALS = 100_000
_SHARE_WITHIN_BOUNDS = 0.9
_SHARE_KEPT_UP = 0.95  # of the rate; below it a queue grows, and would break any bound in time


def run_job(job: Job) -> Job:
    """Without a `dialect`, only warm the server up, and return that."""
    connections = Connections(job["port"])
    api = Api(job, connections)
    if not job["dialect"]:
        api.learn()
        if streams := job["concurrency"]:  # a server may compile or allocate for each batch size
            started = time.monotonic()
            closed_loop(api, connections, streams, streams)
            api.dialect["latency"] = time.monotonic() - started
        return {"dialect": api.dialect}
    load = _Load(job, api, connections)
    if job["rate"] == "max":
        return load.at_highest_rate()
    return load.at_rate(job["rate"], _FEWEST_ARRIVALS) if job["rate"] else load.in_streams()


class _Load:
    def __init__(self, job: Job, api: Api, connections: Connections) -> None:
        self._job, self._api, self._connections = job, api, connections

    def in_streams(self) -> Job:
        streams = self._job["concurrency"]
        fitting = round(self._job["seconds"] / self._api.dialect["latency"])
        each = min(max(fitting, _FEWEST_IN_A_STREAM), _MOST_IN_A_STREAM)
        count = self._job["requests"] or streams * each
        exchanges = closed_loop(self._api, self._connections, streams, count)
        replies = list(map(reply_in, exchanges))
        seconds = max(reply.ended for reply in replies) - exchanges[0].sent
        # The first requests meet an idle server all at once. Their share of a count that follows
        # the server's speed would differ between two builds, and so move the means.
        untimed = 0 if self._job["requests"] or streams == 1 else streams
        return self._outcome(replies, seconds, untimed)

    def at_rate(self, rate: float, fewest: int) -> Job:
        fitting = min(max(math.ceil(rate * self._job["seconds"]), fewest), _MOST_ARRIVALS)
        count = self._job["requests"] or fitting
        draw = random.Random(f"arrivals {self._job['seed']} {self._job['trial']}")
        exchanges = open_loop(self._api, self._connections, rate, count, draw)
        replies = list(map(reply_in, exchanges))
        outcome = self._outcome(replies, count / rate + _growth_of_queue(replies))
        return outcome | {"rate": rate, "lateness": _mean_lateness(exchanges)}

    def at_highest_rate(self) -> Job:
        outcomes: dict[float, Job] = {}

        def keeps_bounds(rate: float) -> bool:
            outcome = outcomes[rate] = self.at_rate(rate, _FEWEST_IN_A_PROBE)
            has_kept_up = outcome["count"] / outcome["seconds"] >= _SHARE_KEPT_UP * rate
            return bool(has_kept_up and outcome["good"] >= _SHARE_WITHIN_BOUNDS * outcome["count"])

        rate = highest_rate(keeps_bounds, self._job["earlier_rate"], self._api.dialect["latency"])
        if rate is None:
            raise Refused(f"even {min(outcomes):.3g} requests a second do not keep the bounds")
        return outcomes[rate]

    def _outcome(self, replies: list[Reply], seconds: float, untimed: int = 0) -> Job:
        wanted, bounds = self._job["output_tokens"], self._job["bounds"]
        replies = [_unless_too_long(reply, wanted) for reply in replies]
        answered = [reply for reply in replies if not reply.error]
        timed = replies[untimed:]
        whole = [reply.times for reply in timed if not reply.error and reply.tokens >= wanted]
        good = [
            times
            for times in whole
            if all(times.get(name, 0) <= bound for name, bound in bounds.items())
        ]
        return {
            "count": len(replies),
            "seconds": seconds,
            "errors": Counter(reply.error for reply in replies if reply.error),
            "short": [reply.tokens for reply in answered if reply.tokens < wanted],
            "good": len(good) * len(replies) / len(timed),
            "tokens": sum(reply.tokens for reply in answered),
            "prompt_tokens": [reply.prompt_tokens for reply in answered],
            "times": {
                name: [times[name] for times in whole if name in times]
                for name in ("ttft", "tpot", "latency")
            },
        }


def _unless_too_long(reply: Reply, wanted: int) -> Reply:
    if reply.tokens > wanted + 1:  # some servers count an end token too
        return reply._replace(error=f"it has more tokens than the {wanted} that were asked for")
    return reply


def _growth_of_queue(replies: list[Reply]) -> float:
    """Return how much longer the server took than the arrivals did.

    That is how much latency rose from first to last. The last reply's own time is no part of it.
    """
    answered = [reply for reply in replies if not reply.error]
    if not answered:
        return 0
    ends, dues = [reply.ended for reply in answered], [reply.due for reply in answered]
    return max(0, (max(ends) - min(ends)) - (max(dues) - min(dues)))


def _mean_lateness(exchanges: list[Exchange]) -> float:
    return sum(exchange.sent - (exchange.due or 0) for exchange in exchanges) / len(exchanges)
