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
_LOG_BYTES, _LOG_LINES = 4000, 40  # about a screen
_FILES = ("samples.json", "telemetry.json", "log.txt")


def case_details(store: Store, summary: Summary, run_folder: str) -> dict[str, Any]:
    """Return the details of the cases that people will look at first, by case id."""
    changed = {change.case_id for change in (*summary.changes, *summary.open_changes)}

    def priority(result: ProfiledResult) -> tuple[bool, bool, bool]:
        return result.id not in changed, not result.failed, "operator" in result.params

    results = sorted(summary.results, key=priority)[:MOST_CASES]
    files = _files_by_attempt(store, run_folder)
    wanted = [
        f"{result.artifacts}/{name}"
        for result in results
        for name in files.get(result.artifacts or "", [])
        if name in _FILES
    ]
    contents = zip(wanted, store.read_all(wanted), strict=True)
    abridged = {key: _abridged(key, content) for key, content in contents}
    details = {}
    for result in results:
        facts = _facts(result)
        facts["files"] = files.get(result.artifacts or "", [])
        for name in _FILES:
            facts[name.partition(".")[0]] = abridged.get(f"{result.artifacts}/{name}")
        details[result.id] = facts
    return details


def _files_by_attempt(store: Store, run_folder: str) -> dict[str, list[str]]:
    """Return the names of the files in each RUN/cases/CASE/ATTEMPT, by that folder."""
    cases = f"{run_folder}/cases"
    files: dict[str, list[str]] = {}
    for key in store.keys(cases):
        *folders, name = key.removeprefix(f"{cases}/").split("/", 2)
        files.setdefault("/".join([cases, *folders]), []).append(name)
    return files


def _facts(result: ProfiledResult) -> dict[str, Any]:
    names = {"cause", "trials", "stopped_by", "flags", "notes", "node", "labels", "quarantine"}
    facts = result.model_dump(mode="json", include={*names, "artifacts", "profile", "provenance"})
    reasons = {
        name: metric.reason for name, metric in result.metrics.items() if metric.value is None
    }
    sizes = {name: units.parse(metric.unit).size for name, metric in result.metrics.items()}
    limits = {}
    for name, metric in result.metrics.items():
        if metric.judgement and metric.judgement.limit:
            limits[name] = metric.judgement.limit
    facts |= {"seconds": result.machine_seconds, "unmeasured": reasons}
    return facts | {"unit_sizes": sizes, "limits": limits}


def _abridged(key: str, content: bytes) -> Any:
    if key.endswith("log.txt"):
        return _end_of_log(content)
    try:
        stored = json.loads(content)
    except ValueError:  # one damaged file costs its chart, and not the page
        return None
    if key.endswith("telemetry.json"):
        samples = stored["samples"]
        stride = max(1, math.ceil(len(samples) / _MOST_READINGS))
        return samples[::stride]
    return [
        {
            "values": trial["values"],
            "warmup": trial["warmup_steps"],
            "steps": _steps(trial["step_times"]),
        }
        for trial in stored["trials"][:_MOST_TRIALS]
    ]


def _end_of_log(content: bytes) -> str:
    text = ESCAPES.sub(b"", content[-_LOG_BYTES:]).decode(errors="replace")
    lines = text.replace("\b", "\n").splitlines()
    if len(content) > _LOG_BYTES:
        lines = lines[1:] or [text]  # the first is cut short
    return "\n".join(filter(None, lines[-_LOG_LINES:]))


def _steps(times: list[float]) -> list[tuple[int, float]]:
    """Return the numbers and times of the first steps, where warm-up is, and of some later ones."""
    first_steps = _MOST_STEPS // 2
    stride = math.ceil(len(times) / (_MOST_STEPS - first_steps))
    return [
        (step, float(f"{seconds:.4g}"))  # the page shows no more digits, and they pack better
        for step, seconds in enumerate(times)
        if step < first_steps or step % stride == 0
    ]
