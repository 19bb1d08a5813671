from __future__ import annotations

import sys
from typing import Any, Callable

DISTRIBUTIONS = r"mxnet|mxnet-cu\d+"
MODULE = "mxnet"
LAYOUT = "recordio"
ZOOS = {"gluon": "numpy"}
IS_SAFE_TO_FORK = False  # it takes a forked child for a data loader, and gives it one thread
COUNTS_OWN_GPU_MEMORY = False
COMPILES_BY_DEFAULT = False
COMPILE_CACHE_VARIABLES = ()
GPU_MEMORY_ERRORS = ("cudaMalloc.*out of memory",)
HOST_MEMORY_ERRORS = ("Failed to allocate CPU Memory",)


def default_environment(on_gpu: bool) -> dict[str, Any]:
    package = "mxnet-cu117" if on_gpu else "mxnet"
    return {"packages": [f"{package}==1.9.1", "numpy<1.24"], "python_version": "3.11"}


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
    """Import only NumPy, since MXNet itself is not safe to fork."""
    import numpy  # noqa: F401


def reseed() -> None:
    """Do nothing: each child imports MXNet for itself."""


def build() -> str:
    return str(sys.modules[MODULE].__version__)


def wait(returned: Any) -> None:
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
