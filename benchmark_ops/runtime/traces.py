"""From a Chrome trace to a table of the kernels that took the most time."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from benchmark_ops.records import Capture, Kernel

TOP_KERNELS = 30


def top_kernels(trace: bytes, capture: Capture) -> tuple[Kernel, ...]:
    """Raises `ValueError` for what is no trace."""
    # Checking each of a million events beforehand would take longer than the table does.
    try:
        return _table(json.loads(trace.decode(errors="replace"), strict=False), capture)
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"it is not in Chrome's trace format ({error!r})") from None


def _table(trace: Any, capture: Capture) -> tuple[Kernel, ...]:
    everything = trace["traceEvents"]
    events = _spans(
        [event for event in everything if event.get("cat") in capture.kernel_categories]
    )
    microseconds: dict[str, float] = {}
    calls: Counter[str] = Counter()
    open_calls: dict[tuple[object, object], list[tuple[float, str]]] = {}
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        name, end = event["name"], event["ts"] + event["dur"]
        stack = open_calls.setdefault((event["pid"], event["tid"]), [])
        # By the midpoint, because rounding can put a callee's end just past its caller's.
        while stack and stack[-1][0] <= event["ts"] + event["dur"] / 2:
            stack.pop()
        if stack:  # an operator's time is without that of the operators it calls
            microseconds[stack[-1][1]] -= event["dur"]
        stack.append((end, name))
        microseconds[name] = microseconds.get(name, 0) + event["dur"]
        calls[name] += 1
    total = sum(microseconds.values())
    return tuple(
        Kernel(
            name=name.encode(errors="replace").decode(),  # JSON can spell half a character
            seconds=time / 1e6 / capture.steps,
            calls=calls[name] / capture.steps,
            share=time / total,
        )
        for name, time in sorted(microseconds.items(), key=lambda item: -item[1])[:TOP_KERNELS]
        if time > 0
    )


def _spans(events: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """MXNet writes a call as a beginning and an end, and the others as one event."""
    begun: dict[object, list[float]] = {}
    for event in events:
        call = event["pid"], event["tid"], event["name"]
        if event["ph"] == "X":
            yield event
        elif event["ph"] == "B":
            begun.setdefault(call, []).append(event["ts"])
        elif event["ph"] == "E" and begun.get(call):
            start = begun[call].pop()
            yield event | {"ts": start, "dur": event["ts"] - start}
