"""A result as dlbenchmark_result.json and the task's log."""

import json
import statistics
import time
from pathlib import Path

import psutil

from benchmark_ops.compat.aws.names import UPTIME, result_key
from benchmark_ops.records import Result, Telemetry, TelemetrySample
from benchmark_ops.storage.runs import Run, read_record

RESULT_FILE = Path("dlbenchmark_result.json")


def write_files(run: Run, result: Result, log_file: Path, suffix: str | None) -> dict[str, float]:
    """Write both files, and return the figures. With none there is no result file."""
    figures = {
        result_key(result.benchmark, name, suffix): value
        for name, value in _figures(run, result).items()
    }
    with log_file.open("ab") as log:
        if result.artifacts:
            log.write(run.store.read(f"{result.artifacts}/log.txt"))
        if result.cause:
            log.write(f"ERROR:root:{result.cause}\n".encode())
        if figures:
            log.write(f"INFO:root:{figures}\n".encode())
    if figures:
        RESULT_FILE.write_text(json.dumps(figures))
    return figures


def _figures(run: Run, result: Result) -> dict[str, float]:
    values = {
        name: metric.value for name, metric in result.metrics.items() if metric.value is not None
    }
    if not values:
        return {}
    figures = {UPTIME: round(time.time() - psutil.boot_time(), 2)}
    key = f"{result.artifacts}/telemetry.json"
    samples = read_record(run.store, key, Telemetry).samples if run.store.exists(key) else ()
    rules = run.suite.benchmark_of(result).metrics
    resident = _readings(samples, "process_memory")
    # A command that ends before the first sample has only its peak, unless that name is taken.
    if not resident and "peak_memory" not in rules:
        resident = [values["peak_memory"]]
    if resident:
        figures["cpu_memory_usage"] = statistics.fmean(resident) / 1024
    figures |= gpu_memory(samples, result.gpus)
    for name, rule in rules.items():
        if name in values:
            value = values[name]
            is_count = rule.reduce in ("last", "sum") and rule.scale == 1 and value.is_integer()
            figures[name] = int(value) if is_count else value
    return figures


def gpu_memory(samples: tuple[TelemetrySample, ...], gpus: int) -> dict[str, float]:
    """Return MiB: each GPU's mean and deviation, averaged, and the maximum over them all."""
    cards = [_readings(samples, f"gpu{number}_memory") for number in range(gpus)]
    if not cards or not all(cards):
        return {}
    figures = {
        "mean": statistics.fmean(map(statistics.fmean, cards)),
        "std": statistics.fmean(map(_deviation, cards)),
        "max": max(map(max, cards)),
    }
    return {f"gpu_memory_usage_{name}": value / 2**20 for name, value in figures.items()}


def _deviation(readings: list[float]) -> float:
    if len(readings) < 2:
        return 0
    return statistics.stdev(readings)


def _readings(samples: tuple[TelemetrySample, ...], name: str) -> list[float]:
    readings = (sample.values.get(name) for sample in samples)
    return [reading for reading in readings if reading is not None]
