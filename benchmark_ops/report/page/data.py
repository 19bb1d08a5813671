"""One suite as the page's script reads it: an index, its points in chunks, and a run's cases."""

import json
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from benchmark_ops.records import Summary
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.regressions.records import detections
from benchmark_ops.report.findings import headline, sentence
from benchmark_ops.report.page.cases import case_details
from benchmark_ops.report.page.chunks import chunks
from benchmark_ops.report.page.recent_runs import STATUSES, RecentRuns
from benchmark_ops.report.page.series import Curves, Series
from benchmark_ops.report.page.states import decision_list, states_of
from benchmark_ops.report.resolution import OWN_ROLES, blind_spots, coarse_lines, is_first_run
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store

_FROM_SUMMARY = {"dismissed", "unsettled", "confirm_seconds", "judged_series", "new_series"}


def suite_data(
    store: Store, suite: str, publications: list[str], run_id: str | None
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return what the header shows of the suite, and its blobs by name."""
    history = RecentRuns(store, suite, publications)
    ids = [run["run_id"] for run in history.runs]
    whole = History(store, suite, among=lambda _: True)
    excluded = whole.decisions.excluded_runs
    focus = ids.index(run_id) if run_id else _last_night(history.runs, excluded)
    run = Run(store, suite, ids[focus])
    summary = run.summary()
    everything = whole.changes
    shown = set(ids)
    still_open = {change.id for change in open_changes(store, suite, everything)}
    changes = [
        change for change in everything if change.found_in in shown or change.id in still_open
    ]
    states = states_of(everything, still_open, whole.decisions)
    by_run = defaultdict(list)
    for change in changes:
        by_run[change.found_in].append(change)
    curves = Curves(history.series, summary)
    caveats = _caveats(history, curves.as_list())
    quarantined = Counter(number for number, _ in history.quarantined)
    runs = []
    for number, row in enumerate(history.runs):
        outcome = sentence(by_run[row["run_id"]], row["failed"], states, quarantined[number])
        runs.append(_run(row, outcome, caveats[number]) | {"excluded": row["run_id"] in excluded})
    tested = _tested_by_0_2_0(run, summary)
    coarse = coarse_lines(summary)
    runs[focus] |= {"headline": headline(summary, tested, states), "is_coarse": bool(coarse)}
    runs[focus]["partial"] = summary.is_partial  # which the rows of 0.2.0 do not say
    cases = {
        row.pop("case_id"): row | {"params": json.loads(row["params"])} for row in history.cases
    }
    for result in summary.results:
        if result.spellings and result.id in cases:
            cases[result.id]["spellings"] = result.spellings
    index = {
        "runs": runs,
        "focus": focus,
        "cases": [case | {"id": case_id} for case_id, case in cases.items()],
        "series": curves.as_list(),
        "failures": history.failures,
        "quarantined": history.quarantined,
        "decisions": decision_list(whole.decisions),
        "unfinished": _unfinished(whole, history.runs, excluded),
        "causes": list(history.causes),
        "builds": history.build_changes(),
        "changes": [
            curves.drawn(change).model_dump(mode="json") | {"state": states.get(change.id)}
            for change in changes
        ],
        "tested": tested,
        "coarse": coarse,
        "is_first_run": is_first_run(summary),
        **summary.model_dump(include=_FROM_SUMMARY),
    }
    blobs = {
        "index": json.dumps(index).encode(),
        "statuses": history.statuses.tobytes(),
        "cases": json.dumps(case_details(store, summary, run.folder)).encode(),
        **chunks(history),
    }
    is_bad = runs[focus]["failed"] > quarantined[focus] or any(
        change.verdict == "regression" and change.id in still_open for change in changes
    )
    return {"name": suite, "started": runs[focus]["started"], "is_bad": bool(is_bad)}, blobs


def _last_night(runs: list[dict[str, Any]], excluded: set[str]) -> int:
    """Return the number of the last run that counts and is not backfilled, if there is one."""

    def rank(number: int) -> tuple[bool, bool, bool, int]:
        run = runs[number]
        return not run["ad_hoc"], run["run_id"] not in excluded, not run.get("backfilled"), number

    return max(range(len(runs)), key=rank)


def _unfinished(
    whole: History, runs: list[dict[str, Any]], excluded: set[str]
) -> list[dict[str, Any]]:
    """Return the runs that began since the last whole night, and are not published."""
    nights = [run for run in runs if not run["ad_hoc"] and not run.get("partial")]
    since = whole.sort_key(Night(nights[-1]["run_id"], nights[-1]["started"])) if nights else ""
    return [
        {"id": run.run_id, "started": run.started.timestamp() * 1000, "file": run.suite_file}
        for run in whole.order.unpublished()
        if not run.ad_hoc
        and run.run_id not in excluded
        and whole.sort_key(Night(run.run_id, run.started)) > since
    ]


def _run(row: dict[str, Any], outcome: str | None, caveat: str) -> dict[str, Any]:
    kept = {key: row[key] for key in ("ad_hoc", "cases", "failed", "skipped", "seconds")}
    return kept | {
        "id": row["run_id"],
        "started": row["started"].timestamp() * 1000,
        "labels": json.loads(row["labels"]),
        "commits": json.loads(row.get("commits") or "{}"),
        "backfilled": bool(row.get("backfilled")),
        "partial": bool(row.get("partial")),
        "headline": f"{outcome or 'No change was reported.'} {caveat}".rstrip(),
        "is_coarse": bool(caveat),
    }


def _caveats(history: RecentRuns, series: list[Series]) -> list[str]:
    """Return what each run could not have seen, by its rows, since its summary is not read."""
    case_numbers = {case["case_id"]: number for number, case in enumerate(history.cases)}
    cases = np.array([case_numbers[curve["case_id"]] for curve in series], np.intp)
    is_own = np.array([curve["role"] in OWN_ROLES for curve in series], bool)
    shares = np.array([curve.get("smallest_share") or 0 for curve in series])
    amounts = np.array([curve.get("smallest_amount") or 0 for curve in series])
    caveats = []
    for run in range(len(history.runs)):
        if not history.methods[:, run].any():  # a first run, or one of 0.2.0
            caveats.append("")
            continue
        is_ok = history.statuses[cases, run] == STATUSES.index("ok")
        values, resolutions = history.points[:, run, 0], history.resolutions[:, run]
        is_counted = is_own & is_ok & ~np.isnan(values)
        is_coarse = (resolutions > shares) & (resolutions * np.abs(values) > amounts)
        coarse = resolutions[is_counted & is_coarse].tolist()
        not_judged = np.count_nonzero(is_counted & np.isnan(resolutions))
        caveats.append(blind_spots(coarse, int(not_judged)))
    return caveats


def _tested_by_0_2_0(run: Run, summary: Summary) -> int | None:
    """Return how many series an earlier version tested. Today's summaries have their own count."""
    if summary.judged_series is not None:
        return None
    detection = detections(run).latest
    return detection.tested if detection else None
