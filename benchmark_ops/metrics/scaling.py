"""How well a case scales from one host to several."""

import math

from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Metric, Result

# It comes from two cases, and each of those is judged.
_EFFICIENCY = Metric(value=None, better="higher", role="informational")


def scaling_efficiency(many: Result, one: Result, hosts: int) -> Metric | None:
    """Return the speed on `hosts` hosts, as a share of that many times the speed on one.

    A case that reports no speed has no efficiency.
    """
    name = _speed_of(many)
    if name is None:
        return None
    scaled, single = many.metrics[name], one.metrics.get(name, Metric(value=None))
    conversion = factor(scaled.unit, single.unit)
    if not scaled.value or not single.value or conversion is None:
        return _EFFICIENCY.model_copy(update={"reason": f"one host has no {name} in such a unit"})
    value = scaled.value * conversion / (hosts * single.value)
    if scaled.low is None or scaled.high is None or single.low is None or single.high is None:
        reason = "one trial has no interval"
        return _EFFICIENCY.model_copy(update={"value": value, "reason": reason})
    # The two were measured apart, so their relative errors add in squares.
    below = math.hypot(1 - scaled.low / scaled.value, single.high / single.value - 1)
    above = math.hypot(scaled.high / scaled.value - 1, 1 - single.low / single.value)
    interval = {"low": max(0.0, value * (1 - below)), "high": value * (1 + above)}
    return _EFFICIENCY.model_copy(update={"value": value, **interval})


def _speed_of(result: Result) -> str | None:
    """Return the first metric that is a speed, those that the case is measured for first."""
    names = [name for name in [*result.deciding, *result.metrics] if name in result.metrics]
    for name in names:
        metric = result.metrics[name]
        if metric.better == "higher" and meaning_of(name, metric.unit).quantity == "speed":
            return name
    return None
