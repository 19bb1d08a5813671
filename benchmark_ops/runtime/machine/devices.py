"""Where a model or an operator runs, and with how many threads."""

import os

from benchmark_ops.runtime.machine.hardware import default_threads
from benchmark_ops.schema.environment import Environment


def device_of(given: str | None, declared_gpus: int, processes: int = 1) -> tuple[str, range]:
    """The kind of device, and which of the visible GPUs."""
    device, _, index = (given or ("gpu" if declared_gpus else "cpu")).partition(":")
    first = int(index or 0)
    return device, range(first, first + processes if device == "gpu" else first)


def threads_for(given: int | None, environment: Environment, processes: int = 1) -> dict[str, str]:
    inherited = (dict(os.environ) | environment.env).get("OMP_NUM_THREADS")
    return {"OMP_NUM_THREADS": str(given or inherited or max(1, default_threads() // processes))}
