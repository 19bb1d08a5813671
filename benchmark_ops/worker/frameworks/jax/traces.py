"""JAX's own Chrome trace, with its kernels marked."""

from __future__ import annotations

import gzip
import json
import re
import tempfile
from pathlib import Path
from typing import Callable

import jax

_NUMBERS = re.compile(r"\.\d+")  # XLA numbers each use of an operator


def profile(take_steps: Callable[[], object], path: str) -> list[str]:
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0  # which would slow each step
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            take_steps()
        [file] = Path(folder).rglob("*.trace.json.gz")
        trace = json.loads(gzip.decompress(file.read_bytes()))
    events = trace["traceEvents"]
    for event in events:
        arguments = event.get("args", {})
        if "kernel_details" in arguments or "memcpy_details" in arguments:
            event["cat"] = "kernel"
        elif "hlo_op" in arguments:
            event.update(cat="op", name=_NUMBERS.sub("", event["name"]))
    Path(path).write_text(json.dumps(trace))
    return ["kernel" if any(event.get("cat") == "kernel" for event in events) else "op"]
