"""How a task and its metrics are named, by the `aws` command and by `import` alike."""

from benchmark_ops.records import Params

SUITE = "aws"
UPTIME = "uptime_in_seconds"


def benchmark_name(framework: str | None, task: str) -> str:
    """Return one name for both: tasks have dots too, so a result file cannot tell them apart."""
    return f"{framework}.{task}" if framework else task


def suffix_params(suffix: str | None) -> Params:
    return {"metrics_suffix": suffix} if suffix else {}


def result_key(benchmark: str, metric: str, suffix: str | None) -> str:
    return ".".join(filter(None, [benchmark, metric, suffix]))
