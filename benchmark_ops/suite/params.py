"""A case's params as they were typed."""

from benchmark_ops.records import Params
from benchmark_ops.suite.fields import as_text
from benchmark_ops.suite.schema import Benchmark


def as_variables(benchmark: Benchmark, params: Params) -> dict[str, str]:
    """Return the variables through which a command gets the params of one of its cases."""
    return {name: as_text(value) for name, value in params.items()}
