"""What the page shows of one run's cases beyond their numbers: samples, telemetry and logs."""

import json
import math
from typing import Any

from benchmark_ops.metrics import units
from benchmark_ops.records import ProfiledResult, Summary
from benchmark_ops.runtime.processes.output import ESCAPES
from benchmark_ops.storage.store import Store

MOST_CASES = 600
_MOST_TRIALS, _MOST_STEPS, _MOST_READINGS = 20, 120, 120
_LOG_BYTES = 4000
_FILES = ("samples.json", "telemetry.json", "log.txt")


def case_details(store: Store, summary: Summary, run_folder: str) -> dict[str, Any]:
    """By case id, for the cases that people will look at first."""
    changed = {change.case_id for change in (*summary.changes, *summary.open_changes)}
    results = sorted(
        summary.results,
        key=lambda it: (it.id not in changed, not it.failed, "operator" in it.params),
    )[:MOST_CASES]
    files: dict[str, list[str]] = {}
    for key in store.keys(f"{run_folder}/cases"):
        parts = key.split("/", run_folder.count("/") + 4)
        files.setdefault("/".join(parts[:-1]), []).append(parts[-1])
    wanted = [
        f"{it.artifacts}/{name}"
        for it in results
        for name in files.get(it.artifacts or "", [])
        if name in _FILES
    ]
    shown = {
        key: _abridged(key, content)
        for key, content in zip(wanted, store.read_all(wanted), strict=True)
    }
    return {
        it.id: _facts(it)
        | {"files": files.get(it.artifacts or "", [])}
        | {name.partition(".")[0]: shown.get(f"{it.artifacts}/{name}") for name in _FILES}
        for it in results
    }


def _facts(result: ProfiledResult) -> dict[str, Any]:
    names = {"cause", "trials", "stopped_by", "flags", "notes", "node", "labels", "quarantine"}
    facts = result.model_dump(mode="json", include={*names, "artifacts", "profile", "provenance"})
    reasons = {name: it.reason for name, it in result.metrics.items() if it.value is None}
    sizes = {name: units.parse(metric.unit).size for name, metric in result.metrics.items()}
    return facts | {"seconds": result.machine_seconds, "unmeasured": reasons, "unit_sizes": sizes}


def _abridged(key: str, content: bytes) -> Any:
    if key.endswith("log.txt"):
        text = ESCAPES.sub(b"", content[-_LOG_BYTES:]).decode(errors="replace")
        lines = text.replace("\b", "\n").splitlines()[len(content) > _LOG_BYTES :] or [text]
        return "\n".join(filter(None, lines[-40:]))
    try:
        stored = json.loads(content)
    except ValueError:  # one damaged file costs its chart, and not the page
        return None
    if key.endswith("telemetry.json"):
        samples = stored["samples"]
        return samples[:: math.ceil(len(samples) / _MOST_READINGS) or 1]
    return [
        {
            "values": trial["values"],
            "warmup": trial["warmup_steps"],
            "steps": _steps(trial["step_times"]),
        }
        for trial in stored["trials"][:_MOST_TRIALS]
    ]


def _steps(times: list[float]) -> list[tuple[int, float]]:
    """The first ones, where warm-up is, and then evenly spaced ones."""
    stride = math.ceil(2 * len(times) / _MOST_STEPS)
    kept = (at for at in range(len(times)) if at < _MOST_STEPS // 2 or at % stride == 0)
    return [(at, float(f"{times[at]:.4g}")) for at in kept]
