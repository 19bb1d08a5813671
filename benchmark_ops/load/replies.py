"""What one streamed reply showed. It is read only once the load has ended."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmark_ops.load.connections import Exchange

_LONGEST_ERROR = 300
_TEXTS = ("content", "reasoning_content", "reasoning", "tool_calls")


class Reply(NamedTuple):
    """Times are in seconds. With an `error`, there are only the first two."""

    due: float
    error: str | None = None
    first_token: float = 0
    last_token: float = 0
    ended: float = 0
    prompt_tokens: int = 0
    tokens: int = 0

    @property
    def times(self) -> dict[str, float]:
        times = {"ttft": self.first_token - self.due, "latency": self.ended - self.due}
        if self.tokens > 1:
            times["tpot"] = (self.last_token - self.first_token) / (self.tokens - 1)
        return times


def reply_in(exchange: Exchange) -> Reply:
    due = exchange.sent if exchange.due is None else exchange.due
    if exchange.error:
        return Reply(due, exchange.error)
    if exchange.status != 200:
        return Reply(due, f"status {exchange.status}: {text_of(exchange)}")
    try:
        return _streamed(due, exchange)
    except (ValueError, TypeError, KeyError, AttributeError):
        return Reply(due, f"it is no stream of completions: {text_of(exchange)}")


def text_of(exchange: Exchange) -> str:
    body = b"".join(chunk for _, chunk in exchange.chunks)
    return " ".join(body[:_LONGEST_ERROR].decode(errors="replace").split())


def _streamed(due: float, exchange: Exchange) -> Reply:
    with_text: list[float] = []
    usage = ended = None
    for ended, event in _events(exchange.chunks):
        if event.get("error"):
            return Reply(due, f"the stream has an error: {str(event['error'])[:_LONGEST_ERROR]}")
        usage = event.get("usage") or usage
        if any(map(_has_text, event.get("choices") or ())):
            with_text.append(ended)
    if ended is None:
        raise ValueError
    if not usage:
        return Reply(due, "it has no `usage`, which tokens are counted from")
    if not with_text:
        return Reply(due, "it has no text")
    counts = int(usage.get("prompt_tokens") or 0), int(usage["completion_tokens"])
    return Reply(due, None, with_text[0], with_text[-1], ended, *counts)


def _events(chunks: list[tuple[float, bytes]]) -> Iterator[tuple[float, Any]]:
    """Yield each event, after the time at which its line was whole."""
    unfinished = b""
    for time, chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and line[5:].strip() not in (b"[DONE]", b""):
                yield time, json.loads(line[5:])


def _has_text(choice: dict[str, Any]) -> bool:
    return bool(choice.get("text")) or any(map((choice.get("delta") or {}).get, _TEXTS))
