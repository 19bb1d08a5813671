"""One suite as the page's script reads it: an index, its points in chunks, and a run's cases."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.records import Change
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.regressions.records import detections
from benchmark_ops.report.findings import headline, sentence
from benchmark_ops.report.page.cases import case_details
from benchmark_ops.report.page.recent_runs import RecentRuns
from benchmark_ops.report.page.series import Curves
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store

SERIES_IN_A_CHUNK = 128  # the page unpacks a chunk when it first shows one of its series
_SMALLEST_SCALE = 1e-300  # for a series of zeros
_LAST_BYTE = np.uint32(0xFF)


def suite_data(
    store: Store, suite: str, publications: list[str], run_id: str | None
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return what the header shows of the suite, and its blobs by name."""
    history = RecentRuns(store, suite, publications)
    ids = [run["run_id"] for run in history.runs]
    focus = ids.index(run_id) if run_id else _last_night(history.runs)
    run = Run(store, suite, ids[focus])
    summary, detection = run.summary(), detections(run).latest
    everything = History(store, suite).changes
    shown = set(ids)
    still_open = {change.id for change in open_changes(store, suite, everything)}
    changes = [
        change for change in everything if change.found_in in shown or change.id in still_open
    ]
    by_run = defaultdict(list)
    for change in changes:
        by_run[change.found_in].append(change)
    runs = [_run(row, by_run[row["run_id"]]) for row in history.runs]
    tested = detection.tested if detection else None
    runs[focus]["headline"] = headline(summary, tested)
    cases = {
        row.pop("case_id"): row | {"params": json.loads(row["params"])} for row in history.cases
    }
    for result in summary.results:
        if result.spellings and result.id in cases:
            cases[result.id]["spellings"] = result.spellings
    curves = Curves(history.series, summary)
    states = {closed: "recovered" for change in everything for closed in change.closes}
    states |= dict.fromkeys(still_open, "open")
    index = {
        "runs": runs,
        "focus": focus,
        "cases": [case | {"id": case_id} for case_id, case in cases.items()],
        "series": curves.as_list(),
        "failures": history.failures,
        "causes": list(history.causes),
        "builds": history.build_changes(),
        "changes": [
            curves.drawn(change).model_dump(mode="json") | {"state": states.get(change.id)}
            for change in changes
        ],
        "tested": tested,
        **summary.model_dump(include={"dismissed", "unsettled", "confirm_seconds"}),
    }
    blobs = {
        "index": json.dumps(index).encode(),
        "statuses": history.statuses.tobytes(),
        "cases": json.dumps(case_details(store, summary, run.folder)).encode(),
        **{f"points-{number}": chunk for number, chunk in enumerate(_chunks(history.points))},
    }
    is_bad = runs[focus]["failed"] or any(
        change.verdict == "regression" for change in summary.changes
    )
    return {"name": suite, "started": runs[focus]["started"], "is_bad": bool(is_bad)}, blobs


def _last_night(runs: list[dict[str, Any]]) -> int:
    """Return the number of the last run that is not ad hoc, or else of the last."""
    nights = [number for number, run in enumerate(runs) if not run["ad_hoc"]]
    return max(nights, default=len(runs) - 1)


def _run(row: dict[str, Any], changes: list[Change]) -> dict[str, Any]:
    kept = {key: row[key] for key in ("ad_hoc", "cases", "failed", "skipped", "seconds")}
    return kept | {
        "id": row["run_id"],
        "started": row["started"].timestamp() * 1000,
        "labels": json.loads(row["labels"]),
        "headline": sentence(changes, row["failed"]) or "No change was reported.",
    }


def _chunks(points: NDArray[np.float64]) -> Iterator[bytes]:
    """Yield chunks of series: their scales as float64, then values and distances to low and high.

    Those are float32 shares of the scale, a byte plane at a time, which packs far better.
    """
    for start in range(0, len(points), SERIES_IN_A_CHUNK):
        value, low, high = np.moveaxis(points[start : start + SERIES_IN_A_CHUNK], 2, 0)
        scale = np.maximum(np.nanmax(np.abs(value), axis=1, keepdims=True), _SMALLEST_SCALE)
        shares = [value, value - low, high - value] / scale
        bits = np.ascontiguousarray(shares, "<f4").view("<u4")
        # Five digits of a distance are plenty, but an end at zero must stay exactly there.
        distances = bits[1:]
        rounded = (distances + _LAST_BYTE // 2 + 1) & ~_LAST_BYTE
        bits[1:] = np.where(low == 0, distances, rounded)
        byte_planes = bits.view(np.uint8).reshape(-1, bits.itemsize).T
        yield scale.astype("<f8").tobytes() + byte_planes.tobytes()
