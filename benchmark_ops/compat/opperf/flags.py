"""opperf's flags as a suite."""

import re
from typing import Any

from benchmark_ops.compat.environments import environment_for
from benchmark_ops.errors import BadInput

SUITE, BENCHMARK = "opperf", "operators"


def to_suite(
    framework: str, python: str | None, operators: list[str], context: str, params: dict[str, Any]
) -> dict[str, Any]:
    if not (found := re.fullmatch(r"cpu(?:\(0\))?|(gpu)(?:\((\d+)\))?", context.lower())):
        raise BadInput(f"--ctx is cpu, gpu or gpu(N), not {context!r}")
    device = {"device": f"gpu:{found[2] or 0}"} if found[1] else {}
    given = {key: value for key, value in params.items() if value is not None}
    benchmark = {
        "name": BENCHMARK,
        "operators": operators,
        "environment": framework,
        "params": given | device,
        "trials": 3,
    }
    return {
        "name": SUITE,
        "environments": {framework: environment_for(framework, python, bool(device))},
        "benchmarks": [benchmark],
    }
