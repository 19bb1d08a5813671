"""TensorFlow's profile as a Chrome trace, which is what the other frameworks write."""

from __future__ import annotations

import json
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2


def profile(take_steps: Callable[[], object], path: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder):
            take_steps()
        return _convert(Path(folder), path)


def profile_in_windows(
    method: Callable[[], object], windows: list[Any], folder: str, path: str
) -> list[str]:
    """Returns once the last window has closed, though the method may have hours to go."""
    ended, errors, started = threading.Event(), [], time.monotonic()

    def work() -> None:
        try:
            method()
        except BaseException as error:
            errors.append(error)
        ended.set()

    threading.Thread(target=work, daemon=True).start()
    for begin, end in windows:
        if begin and ended.wait(started + begin - time.monotonic()):
            break
        with tf.profiler.experimental.Profile(folder):
            ended.wait(end and started + end - time.monotonic())
    if errors:
        raise errors[0]
    if not Path(folder).exists():
        raise LookupError(f"the method ended before second {windows[0][0]}, its first window")
    return _convert(Path(folder), path)


def _convert(folder: Path, path: str) -> list[str]:
    spaces = (xplane_pb2.XSpace.FromString(f.read_bytes()) for f in folder.rglob("*.xplane.pb"))
    events: list[dict[str, Any]] = []
    for pid, plane in enumerate(plane for space in spaces for plane in space.planes):
        events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": plane.name}})
        for tid, line in enumerate(plane.lines):
            where = {"pid": pid, "tid": tid}
            events.append({"ph": "M", "name": "thread_name", **where, "args": {"name": line.name}})
            for event in line.events:
                start = line.timestamp_ns / 1e3 + event.offset_ps / 1e6
                times = {"ts": start, "dur": event.duration_ps / 1e6}
                events.append({"ph": "X", **_identify(plane, event), **where, **times})
    Path(path).write_text(json.dumps({"traceEvents": events}))
    return ["kernel" if any(event.get("cat") == "kernel" for event in events) else "op"]


def _identify(plane: Any, event: Any) -> dict[str, Any]:
    metadata = plane.event_metadata[event.metadata_id]
    if plane.name.startswith("/device:GPU"):
        return {"name": metadata.name, "cat": "kernel"}
    if any(plane.stat_metadata[stat.metadata_id].name == "hlo_op" for stat in event.stats):
        return {"name": metadata.name.rstrip(".0123456789"), "cat": "op"}
    # An operator's event is named NODE:TYPE, and the runtime's own are such as Class::Method.
    node, _, kind = metadata.name.partition(":")
    if kind.isidentifier():
        return {"name": kind, "cat": "op", "args": {"node": node}}
    if node == "EagerLocalExecute" and not kind.startswith(" __"):  # not a graph function
        return {"name": kind.strip(), "cat": "op"}
    return {"name": metadata.name, "cat": "runtime"}
