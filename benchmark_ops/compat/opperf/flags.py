"""opperf's flags as a suite."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchmark_ops.compat.base import CommonFlags, Translation, last_key
from benchmark_ops.compat.environments import environment_for
from benchmark_ops.errors import BadInput
from benchmark_ops.schema.yaml_file import Place

SUITE, BENCHMARK = "opperf", "operators"


@dataclass(frozen=True)
class Flags(CommonFlags):
    ctx: str = "cpu"
    dtype: str = "float32"
    output_format: str = "json"
    output_file: Path | None = None
    profiler: str = "native"
    warmup: int | None = None
    runs: int | None = None
    operators: list[str] | None = None
    framework: str = "mxnet"
    python: str | None = None


def to_suite(flags: Flags) -> Translation:
    gpu = _gpu_in(flags.ctx)
    params = {"dtype": flags.dtype, "warmup": flags.warmup, "runs": flags.runs, "device": gpu}
    operators = ",".join(flags.operators or ["all"]).split(",")
    benchmark = {
        "name": BENCHMARK,
        "operators": [name.strip() for name in operators],
        "environment": flags.framework,
        "params": {key: value for key, value in params.items() if value is not None},
        "trials": 3,
    }
    environment = environment_for(flags.framework, flags.python, on_gpu=gpu is not None)
    suite = {
        "name": SUITE,
        "environments": {flags.framework: environment},
        "benchmarks": [benchmark],
    }
    return Translation(suite, _flag_at)


def _gpu_in(context: str) -> str | None:
    """Return the GPU that --ctx names, as our `device` param, or None for the CPU."""
    if context.lower() in ("cpu", "cpu(0)"):
        return None
    match = re.fullmatch(r"gpu(?:\((\d+)\))?", context.lower())
    if not match:
        raise BadInput(f"--ctx is cpu, gpu or gpu(N), not {context!r}")
    return f"gpu:{match[1] or 0}"


def _flag_at(place: Place) -> str:
    return f"--{last_key(place)}"
