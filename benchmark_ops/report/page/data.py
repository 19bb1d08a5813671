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


def suite_data(
    store: Store, suite: str, publications: list[str], run_id: str | None
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """What the header shows of the suite, and its blobs by name."""
    history = RecentRuns(store, suite, publications)
    ids = [run["run_id"] for run in history.runs]
    nightly = [number for number, run in enumerate(history.runs) if not run["ad_hoc"]]
    focus = ids.index(run_id) if run_id else (nightly or range(len(ids)))[-1]
    run = Run(store, suite, ids[focus])
    summary, detection = run.summary(), detections(run).latest
    everything, shown = History(store, suite).changes, set(ids)
    still_open = {change.id for change in open_changes(store, suite, everything)}
    changes = [it for it in everything if it.found_in in shown or it.id in still_open]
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
    closed = {id for change in everything for id in change.closes}
    index = {
        "runs": runs,
        "focus": focus,
        "cases": [case | {"id": id} for id, case in cases.items()],
        "series": curves.as_list(),
        "failures": history.failures,
        "causes": list(history.causes),
        "builds": history.build_changes(),
        "changes": [
            curves.drawn(change).model_dump(mode="json")
            | {
                "state": "open"
                if change.id in still_open
                else "recovered"
                if change.id in closed
                else None
            }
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
    is_bad = runs[focus]["failed"] or any(it.verdict == "regression" for it in summary.changes)
    return {"name": suite, "started": runs[focus]["started"], "is_bad": bool(is_bad)}, blobs


def _run(row: dict[str, Any], changes: list[Change]) -> dict[str, Any]:
    kept = {key: row[key] for key in ("ad_hoc", "cases", "failed", "skipped", "seconds")}
    return kept | {
        "id": row["run_id"],
        "started": row["started"].timestamp() * 1000,
        "labels": json.loads(row["labels"]),
        "headline": sentence(changes, row["failed"]) or "No change was reported.",
    }


def _chunks(points: NDArray[np.float64]) -> Iterator[bytes]:
    """Each series' scale as a float64, and then its values and their distances to low and high.

    Those are float32 shares of the scale, a byte plane at a time, which packs far better.
    """
    for start in range(0, len(points), SERIES_IN_A_CHUNK):
        value, low, high = np.moveaxis(points[start : start + SERIES_IN_A_CHUNK], 2, 0)
        scale = np.maximum(np.nanmax(np.abs(value), axis=1, keepdims=True), 1e-300)
        planes = np.ascontiguousarray([value, value - low, high - value] / scale, "<f4").view("<u4")
        # Five digits of a distance are plenty, but an end at zero must stay exactly there.
        planes[1:] = np.where(low == 0, planes[1:], (planes[1:] + 0x80) & 0xFFFFFF00)
        yield scale.astype("<f8").tobytes() + planes.view(np.uint8).reshape(-1, 4).T.tobytes()
