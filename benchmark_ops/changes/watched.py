"""Which of a result's metrics are tested, and how small a shift is worth telling."""

from benchmark_ops.records import Result
from benchmark_ops.suite.schema import Benchmark

# What a benchmark is not measured for, but should not get much worse: a share, and an amount.
_BESIDES = {
    "wall_time": (0.1, 0.5),
    "cpu_time": (0.1, 0.5),
    "startup_time": (0.2, 1),
    "compile_time": (0.1, 1),
    "peak_memory": (0.1, 32 << 20),
    "peak_gpu_memory": (0.05, 32 << 20),
    "joules": (0.1, 0),
}
# These only restate the throughput or the time of a model or an operator.
_RESTATING = (
    *("step_time", "forward_time_", "backward_time_", "flops", "bandwidth"),
    *("read_rate", "samples_per_joule", "data_wait"),
)
_FORK_SECONDS = 0.005  # of a command's `wall_time`, this much is ours


def watched(result: Result, benchmark: Benchmark) -> dict[str, float]:
    """Each metric with the size below which a shift is no suspect."""
    floors = {}
    for name, metric in result.metrics.items():
        if metric.value is None:
            continue
        if name in result.deciding:
            floors[name] = _FORK_SECONDS if name == "wall_time" and benchmark.command else 0
        elif name in _BESIDES and metric.better:
            floors[name] = max(_BESIDES[name][0] * abs(metric.value), _BESIDES[name][1])
        elif metric.better and not (benchmark.is_built_in and name.startswith(_RESTATING)):
            floors[name] = 0
    floors.pop("scaling_efficiency", None)  # it comes from two cases, and each is tested
    return floors


def is_beside_the_point(result: Result, metric: str) -> bool:
    return metric in _BESIDES and metric not in result.deciding
