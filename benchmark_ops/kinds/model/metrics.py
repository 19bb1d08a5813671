"""What a model can report, in the order to show it."""

from benchmark_ops.metrics import standard
from benchmark_ops.records import MetricSpec

_USAGE = {
    "startup_time": standard.STARTUP_TIME,
    "compile_time": standard.COMPILE_TIME,
    "peak_memory": standard.PEAK_MEMORY,
    "peak_gpu_memory": standard.PEAK_GPU_MEMORY,
    "warmup_time": standard.CHOSEN_TIME,
    "wall_time": standard.CHOSEN_TIME,
    "cpu_time": standard.CHOSEN_TIME,
}
_LARGEST_BATCH = MetricSpec(better="higher")


def _percentiles(*names: str) -> dict[str, MetricSpec]:
    own = [f"{name}_p{percentile}" for name in names for percentile in standard.PERCENTILES]
    return dict.fromkeys(own, standard.RESTATED_TIME)


METRICS = {
    "throughput": MetricSpec(
        unit="samples/s", better="higher", role="primary", is_positive=True, is_reciprocal=True
    ),
    "batch_size": _LARGEST_BATCH,
    "top1": MetricSpec(better="higher", smallest_share=0.001),  # 3% would be two points of it
    "data_wait": MetricSpec(better="lower", role="informational"),
    "read_rate": standard.restated_rate("B/s"),
    "step_time": standard.RESTATED_TIME,
    **_percentiles("step_time"),
    "flops": standard.restated_rate("FLOP/s"),
    "joules": standard.JOULES,
    "samples_per_joule": standard.restated_rate("samples/J"),
    **_USAGE,
}

GENERATION_METRICS = {
    "throughput": METRICS["throughput"].model_copy(update={"unit": "tokens/s"}),
    "ttft": standard.MAIN_TIME,
    "tpot": standard.MAIN_TIME,
    "latency": standard.RESTATED_TIME,
    "batch_size": _LARGEST_BATCH,
    **_percentiles("ttft", "tpot", "latency"),
    "joules": standard.JOULES,
    "joules_per_token": MetricSpec(unit="J", better="lower", role="informational"),
    **_USAGE,
}

NO_METER = "neither NVML nor RAPL can tell here"
