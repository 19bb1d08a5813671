"""What a model can report, in the order to show it."""

from benchmark_ops.metrics import standard
from benchmark_ops.records import MetricSpec

METRICS = {
    "throughput": MetricSpec(
        unit="samples/s", better="higher", role="primary", is_positive=True, is_reciprocal=True
    ),
    "batch_size": MetricSpec(better="higher"),
    "top1": MetricSpec(better="higher", smallest_share=0.001),  # 3% would be two points of it
    "data_wait": MetricSpec(better="lower", role="informational"),
    "read_rate": standard.restated_rate("B/s"),
    "step_time": standard.RESTATED_TIME,
    **{f"step_time_p{percentile}": standard.RESTATED_TIME for percentile in standard.PERCENTILES},
    "flops": standard.restated_rate("FLOP/s"),
    "joules": standard.JOULES,
    "samples_per_joule": standard.restated_rate("samples/J"),
    "startup_time": standard.STARTUP_TIME,
    "compile_time": standard.COMPILE_TIME,
    "peak_memory": standard.PEAK_MEMORY,
    "peak_gpu_memory": standard.PEAK_GPU_MEMORY,
    "warmup_time": standard.CHOSEN_TIME,
    "wall_time": standard.CHOSEN_TIME,
    "cpu_time": standard.CHOSEN_TIME,
}

NO_METER = "neither NVML nor RAPL can tell here"
