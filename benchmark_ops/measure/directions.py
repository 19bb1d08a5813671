"""Which way is better, for a metric whose name is plain about it."""

import re

from benchmark_ops.records import Direction

_HIGHER = re.compile(
    r"throughput|(per.sec(ond)?|/s(ec)?)(?![a-z])"
    r"|(?<![a-z])(speed|acc|accuracy|f1|exact_match)(?![a-z])"
)
_LOWER = re.compile(
    r"(?<![a-z])(time|latency|loss|perplexity|error)(?![a-z])"
    r"|(inference|process|request)(_\dx)?_(p\d|average|avg|median|aggregate)"  # AWS's latencies
)
# These describe a measurement, as in `start_time`, `loss_scale` and `throughput_std`.
_NEITHER = re.compile(r"(?<![a-z])(start|end|stamp|scale|std|stddev|limit|count|code)(?![a-z])")


def direction_of(name: str) -> Direction | None:
    name = name.lower()
    is_higher, is_lower = bool(_HIGHER.search(name)), bool(_LOWER.search(name))
    if is_higher == is_lower or _NEITHER.search(name):
        return None
    return "higher" if is_higher else "lower"
