"""Fast but wrong is a failure."""

from benchmark_ops.records import Metric
from benchmark_ops.suite.schema import Benchmark


def as_declared(benchmark: Benchmark, name: str, metric: Metric) -> Metric:
    """With whatever the suite says of its unit, direction and bounds."""
    rule = benchmark.metrics.get(name)
    said = rule and rule.model_dump(include={"unit", "better", "min", "max"}, exclude_none=True)
    return metric.model_copy(update=said) if said else metric


def broken_bounds(benchmark: Benchmark, metrics: dict[str, Metric]) -> list[str]:
    causes = []
    for name in benchmark.metrics:
        if name not in metrics or metrics[name].value is None:
            why = (
                "a command's metric needs a `pattern`"
                if benchmark.command
                else "no number has that name"
            )
            causes.append(f"metric {name!r} was not measured: {why}")
        else:
            causes += breach(name, metrics[name])
    return causes


def breach(name: str, metric: Metric) -> list[str]:
    if metric.value is not None and metric.min is not None and metric.value < metric.min:
        return [f"metric {name!r} is {metric.value:g}, below its minimum of {metric.min:g}"]
    if metric.value is not None and metric.max is not None and metric.value > metric.max:
        return [f"metric {name!r} is {metric.value:g}, above its maximum of {metric.max:g}"]
    return []
