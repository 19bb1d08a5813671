"""Fast but wrong is a failure."""

from collections.abc import Iterable

from benchmark_ops.records import Metric, MetricSpec


def broken_bounds(declared: Iterable[str], metrics: dict[str, Metric]) -> list[str]:
    """Return a cause for each of the suite's metrics that is absent or out of its bounds."""
    causes = []
    for name in declared:
        # A log's quality of several numbers has a metric for each, such as `NAME.BBOX`.
        names = [name]
        if name not in metrics:
            names = [part for part in metrics if part.startswith(f"{name}.")]
        values = {part: value for part in names if (value := metrics[part].value) is not None}
        if not values:
            why = "no number has that name; to read one from a command's output, give a `pattern`"
            causes.append(f"metric {name!r} was not measured: {why}")
        for measured, value in values.items():
            causes += breach(measured, metrics[measured], value)
    return causes


def breach(name: str, spec: MetricSpec, value: float) -> list[str]:
    if spec.min is not None and value < spec.min:
        return [f"metric {name!r} is {value:g}, below its minimum of {spec.min:g}"]
    if spec.max is not None and value > spec.max:
        return [f"metric {name!r} is {value:g}, above its maximum of {spec.max:g}"]
    return []
