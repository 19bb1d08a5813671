"""What a user's function returned, as plain values for JSON."""

from __future__ import annotations

import inspect
import math
import numbers
from array import array
from collections import deque
from collections.abc import Mapping
from typing import Any

from benchmark_ops.worker.channel import Message

MOST_SAMPLES = 1_000_000


def metrics_in(returned: Any) -> Message:
    """Return each metric or label by its name. Samples alone are the seconds of steps."""
    if returned is None:
        return {}
    if isinstance(returned, Mapping):
        return {str(name): _described(value) for name, value in returned.items()}
    samples = _samples_in(list(returned) if isinstance(returned, tuple) else returned)
    if samples is None:
        wanted = "a dict of metrics, a list of seconds, a Measurement or a callable"
        raise TypeError(f"it returned the type {type(returned).__name__}, not {wanted}")
    return {"step_time": {"value": samples, "unit": "s"}}


def plain(value: Any) -> Any:
    """Return a value, such as a tensor of one element, as a number, or else as text."""
    if value is None or isinstance(value, str):
        return value
    try:
        return float(value.item() if getattr(value, "size", None) == 1 else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return str(value)


def refuse_unstarted(returned: Any) -> None:
    if inspect.isgenerator(returned) or inspect.iscoroutine(returned):
        raise TypeError("a call to a generator or a coroutine does no work")


def _described(value: Any) -> Message:
    """Return a metric's keys, whether the function gave those or only its value."""
    given = value if isinstance(value, Mapping) else {"value": value}
    fields = {str(key): plain(item) for key, item in given.items() if key != "value"}
    if "value" not in given:
        return fields
    samples = _samples_in(given["value"])
    if _is_measurement(given["value"]):
        fields["unit"] = "s"
    return fields | {"value": plain(given["value"]) if samples is None else samples}


def _samples_in(value: Any) -> list[float] | None:
    """A tuple is no samples, since it is as likely a shape or a version."""
    if _is_measurement(value):
        value = value.times
    elif isinstance(value, array) or (getattr(value, "ndim", None) == 1 and len(value) != 1):
        value = value.tolist() if hasattr(value, "tolist") else list(value)
    if not isinstance(value, (list, deque)):
        return None
    if len(value) > MOST_SAMPLES:
        raise ValueError(f"it gave more than the limit of {MOST_SAMPLES:,} samples")
    if not all(item is None or _is_number(item) for item in value):
        return None
    return [math.nan if item is None else float(item) for item in value]


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) or getattr(value, "ndim", None) == 0


def _is_measurement(value: Any) -> bool:
    """Return whether it is torch.utils.benchmark's, without importing that."""
    return hasattr(value, "raw_times") and hasattr(value, "number_per_run")
