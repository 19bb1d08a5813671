"""Numbers as a person would write them, in text. The page's script has page/assets/numbers.js."""

import math

from benchmark_ops.records import Metric, Result

SCALES: dict[str | None, dict[str, float]] = {
    "s": {"h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9},
    "FLOP/s": {"PFLOP/s": 1e15, "TFLOP/s": 1e12, "GFLOP/s": 1e9, "MFLOP/s": 1e6},
    "B/s": {"GB/s": 1e9, "MB/s": 1e6, "kB/s": 1e3},
    "B": {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10},
}
_STOPS = {"trials": "as asked", "tolerance": "precise enough", "budget": "budget ended"}
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-4, 1e15  # beyond them, an exponent is shorter
_PRECISE_DIGITS = 7
_BARS = "▁▂▃▄▅▆▇█"


def rounded(value: float, digits: int = 4) -> str:
    if value == 0 or not _SMALLEST_PLAIN <= abs(value) < _LARGEST_PLAIN:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}"


def precise(value: float) -> str:
    """Return more digits than a measurement has, without zeros at the end."""
    text = rounded(value, _PRECISE_DIGITS)
    if "." in text and "e" not in text:
        return text.rstrip("0").rstrip(".")
    return text


def scale_for(value: float, unit: str | None) -> tuple[float, str]:
    """Return the size and the name of the unit in which `value` reads best."""
    for name, size in SCALES.get(unit, {}).items():
        if abs(value) >= size:
            return size, name
    return 1, unit or ""


def quantity(value: float, unit: str | None, digits: int = 4) -> str:
    size, name = scale_for(value, unit)
    return f"{rounded(value / size, digits)} {name}".rstrip()


def interval(metric: Metric) -> str:
    """Return the ends of the metric's interval, in the same unit as its value."""
    if metric.value is None or metric.low is None or metric.high is None:
        return ""
    size, _ = scale_for(metric.value, metric.unit)
    return f"{rounded(metric.low / size)} to {rounded(metric.high / size)}"


def counted(count: int, singular: str, plural: str) -> str:
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural}"


def trial_count(result: Result) -> str:
    count = counted(result.trials, "trial", "trials")
    if result.stopped_by:
        return f"{count}, {_STOPS[result.stopped_by]}"
    return count


def outcome(result: Result) -> str:
    """Return a result in one line."""
    if result.status != "ok":
        return f"{result.status}: {result.cause}"
    name = result.main_metric or ""
    metric = result.metrics[name]
    assert metric.value is not None
    return f"ok: {name} {quantity(metric.value, metric.unit)} ({trial_count(result)})"


def sparkline(values: list[float | None], width: int = 40) -> str:
    """Return a bar for each of the last values, the lowest shortest. A gap is a dot."""
    known = [value for value in values[-width:] if value is not None]
    if len(known) < 2:
        return ""
    low, high = min(known), max(known)
    return "".join(_bar(value, low, high) for value in values[-width:])


def _bar(value: float | None, low: float, high: float) -> str:
    if value is None:
        return "·"
    tallest = len(_BARS) - 1
    if math.isclose(low, high):  # converting a unit leaves a trace in the last digit
        return _BARS[tallest // 2]
    return _BARS[round(tallest * (value - low) / (high - low))]
