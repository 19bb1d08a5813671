"""Numbers as a person would write them."""

import math

from benchmark_ops.records import Metric, Result

SCALES: dict[str | None, dict[str, float]] = {
    "s": {"h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9},
    "FLOP/s": {"PFLOP/s": 1e15, "TFLOP/s": 1e12, "GFLOP/s": 1e9, "MFLOP/s": 1e6},
    "B/s": {"GB/s": 1e9, "MB/s": 1e6, "kB/s": 1e3},
    "B": {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10},
}
_STOPS = {"trials": "as asked", "tolerance": "interval tight", "budget": "budget ended"}


def rounded(value: float, digits: int = 4) -> str:
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}"


def scale_for(value: float, unit: str | None) -> tuple[float, str]:
    """The size and the name of the unit in which `value` reads best."""
    for name, size in SCALES.get(unit, {}).items():
        if abs(value) >= size:
            return size, name
    return 1, unit or ""


def quantity(value: float, unit: str | None, digits: int = 4) -> str:
    size, name = scale_for(value, unit)
    return f"{rounded(value / size, digits)} {name}".rstrip()


def interval(metric: Metric) -> str:
    """In the same unit as the value."""
    if metric.value is None or metric.low is None or metric.high is None:
        return ""
    size, _ = scale_for(metric.value, metric.unit)
    return f"{rounded(metric.low / size)} to {rounded(metric.high / size)}"


def trial_count(result: Result) -> str:
    count = f"{result.trials} trial{'' if result.trials == 1 else 's'}"
    return f"{count}, {_STOPS[result.stopped_by]}" if result.stopped_by else count


def outcome(result: Result) -> str:
    """A result in one line."""
    if result.status != "ok":
        return f"{result.status}: {result.cause}"
    name = result.main_metric or ""
    metric = result.metrics[name]
    assert metric.value is not None
    return f"ok: {name} {quantity(metric.value, metric.unit)} ({trial_count(result)})"


def sparkline(values: list[float | None], width: int = 40) -> str:
    """The last values, from the lowest to the highest of them. A gap is a dot."""
    known = [value for value in values[-width:] if value is not None]
    if len(known) < 2:
        return ""
    low, span = min(known), max(known) - min(known)
    return "".join(
        "·" if value is None else "▁▂▃▄▅▆▇█"[round(7 * (value - low) / span) if span else 3]
        for value in values[-width:]
    )
