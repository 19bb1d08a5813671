"""How a task and its metrics are named, by the `aws` command and by `import` alike."""

import re

from benchmark_ops.records import Direction, Params

SUITE = "aws"
UPTIME = "uptime_in_seconds"

_HIGHER = re.compile(
    r"speed|throughput|per.sec|(?<![a-z])(acc|accuracy|f1|exact_match)(?![a-z])", re.IGNORECASE
)
_LOWER = re.compile(
    r"(?<![a-z])(time|latency|loss|perplexity|error)(?![a-z])"
    r"|(inference|process|request)(_\dx)?_(p\d|average|avg|median|aggregate)",
    re.IGNORECASE,
)


def benchmark_name(framework: str | None, task: str) -> str:
    """One name for both: tasks have dots too, so a result file cannot tell the two apart."""
    return f"{framework}.{task}" if framework else task


def suffix_params(suffix: str | None) -> Params:
    return {"metrics_suffix": suffix} if suffix else {}


def result_key(benchmark: str, metric: str, suffix: str | None) -> str:
    return ".".join(filter(None, [benchmark, metric, suffix]))


def direction_of(metric: str) -> Direction | None:
    """Templates do not say which way is better, so only a name that is plain about it counts."""
    is_higher, is_lower = bool(_HIGHER.search(metric)), bool(_LOWER.search(metric))
    return None if is_higher == is_lower else "higher" if is_higher else "lower"
