from __future__ import annotations

import sys
from typing import Any, Callable

DISTRIBUTIONS = r"mxnet|mxnet-cu\d+"
MODULE = "mxnet"
LAYOUT = "recordio"
ZOOS = {"gluon": "numpy"}


def variables(params: dict[str, Any]) -> dict[str, str]:
    chosen = {}
    if params.get("precision", "tf32") != "tf32":
        chosen["NVIDIA_TF32_OVERRIDE"] = "0"  # MXNet has no switch of its own
    if params.get("backend"):
        chosen["MXNET_MKLDNN_ENABLED"] = "1" if params["backend"] == "onednn" else "0"
    if params.get("interop_threads"):
        chosen["MXNET_CPU_WORKER_NTHREADS"] = str(params["interop_threads"])
    return chosen


def preload() -> None:
    """Not MXNet itself: it takes a forked child for a data loader, and gives it one thread."""
    import numpy  # noqa: F401


def build() -> str:
    return str(sys.modules[MODULE].__version__)


def wait() -> None:
    sys.modules[MODULE].nd.waitall()


def trace(take_steps: Callable[[], object], path: str) -> list[str]:
    from mxnet import profiler

    kinds = {"profile_symbolic": True, "profile_imperative": True}
    profiler.set_config(filename=path, profile_memory=False, profile_api=False, **kinds)
    profiler.set_state("run")
    take_steps()
    profiler.set_state("stop")
    profiler.dump()
    return ["operator"]
