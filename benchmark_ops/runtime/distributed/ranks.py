"""A trial of several processes, driven as one."""

import math
import secrets
import shlex
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from benchmark_ops.runtime.distributed.calls import answer
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.runtime.processes.failures import CaseFailed, check_reply
from benchmark_ops.runtime.processes.trial import Trial, TrialContext
from benchmark_ops.runtime.processes.worker_process import LAUNCHER
from benchmark_ops.schema.placement import Placement
from benchmark_ops.worker.channel import Channel, Message


class Ranks:
    def __init__(self, launched: Trial, channels: list[Channel]) -> None:
        self._launched, self._channels = launched, channels

    def ask(self, request: Message | None = None) -> Message:
        """The first rank's reply, with each step as long as it took the slowest rank."""
        do = request["do"] if request else None
        asked = self._channels[:1] if do == "evaluate" else self._channels
        for number, channel in enumerate(asked if request else []):
            assert request
            with suppress(EOFError):  # which receiving reports
                channel.send(
                    {"do": "steps", "count": request["count"]}
                    if do == "trace" and number
                    else request
                )
        first, *others = replies = self._replies(asked)
        if do == "steps":
            return {key: list(map(max, *(reply[key] for reply in replies))) for key in first}
        if do == "facts" and any(
            not math.isclose(o["weights_sum"], first["weights_sum"], rel_tol=1e-12) for o in others
        ):
            raise CaseFailed("failed", "the ranks' weights differ, so they did not train together")
        return first

    def finish(self) -> dict[str, float]:
        for channel in self._channels:
            with suppress(EOFError):
                channel.send({"done": True})
        return self._launched.finish()

    def _replies(self, asked: list[Channel]) -> list[Message]:
        replies: dict[int, Message] = {}
        while waiting := {c.fileno(): n for n, c in enumerate(asked) if n not in replies}:
            numbers = sorted(waiting[ready] for ready in self._launched.wait_for(set(waiting)))
            # A rank that died comes before those that only report losing it.
            for number in numbers:
                try:
                    replies[number] = asked[number].receive()
                except EOFError:
                    raise self._launched.blame(f"rank {number} died") from None
            for number in numbers:
                check_reply(replies[number], f"rank {number}: ")
        return [replies[number] for number in range(len(asked))]


@contextmanager
def start_ranks(
    hosts: Hosts,
    context: TrialContext,
    job: Message,
    placement: Placement,
    data: list[str],
    timeout: float,
) -> Iterator[Ranks]:
    address, token, each = (
        hosts.address(placement.hosts),
        secrets.token_hex(),
        placement.processes_per_host,
    )
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server((address, 0), backlog=placement.ranks))
        command = [
            context.worker.python,
            str(LAUNCHER),
            "rank:serve_rank",
            address,
            str(listener.getsockname()[1]),
        ]
        launch = {
            "command": f"exec {shlex.join(command)}",
            "variables": {"BENCHMARK_OPS_RANK_TOKEN": token},
        }
        launched = stack.enter_context(
            hosts.launch(context, launch, placement.hosts, each, timeout)
        )
        calls: dict[int, tuple[Channel, str]] = {}
        while len(calls) < placement.ranks:
            launched.wait_for({listener.fileno()})
            if call := answer(listener, token):
                stack.callback(call[0].close)
                calls[call[1]["number"]] = call[0], call[1]["address"]
        channels, peers = zip(*(calls[number] for number in range(placement.ranks)), strict=True)
        for number, channel in enumerate(channels):
            rank = {
                "number": number,
                "local": number % each,
                "hosts": placement.hosts,
                "peers": peers,
            }
            with suppress(EOFError):
                channel.send(
                    job | {"rank": rank, "data": data[number % len(data)] if data else None}
                )
        yield Ranks(launched, list(channels))
