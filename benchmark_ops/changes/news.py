"""Gathers what `detect` and `confirm` found, as a summary's fields."""

import typing
from typing import Any

from benchmark_ops.changes.explaining import with_finding
from benchmark_ops.changes.past import Past
from benchmark_ops.changes.records import confirmations, detection_of
from benchmark_ops.changes.settling import Settlement
from benchmark_ops.changes.standing import undone_by
from benchmark_ops.changes.suspects import size_of
from benchmark_ops.records import Change, Verdict
from benchmark_ops.storage.runs import Run


def news_of(run: Run) -> dict[str, Any]:
    if not (detection := detection_of(run)):
        return {}
    confirmed = {id: it for id in detection.chosen if (it := confirmations(run, id).latest)}
    settled, unsettled, dismissed = [], [], 0
    for suspect in detection.suspects:
        change, confirmation = suspect.change, confirmed.get(suspect.change.case_id)
        why = "it is yet to be measured again" if change.case_id in detection.chosen else None
        why = confirmation.error if confirmation else why or "the budget for measuring again ended"
        settlements = confirmation.settlements if confirmation else {}
        settlement = settlements.get(change.metric or "", Settlement(unsettled=why))
        if settlement.change:
            settled.append(_as_recovery(settlement.change, list(detection.open_changes)))
        elif settlement.unsettled:
            unsettled.append(f"{change.title} {change.metric}: {settlement.unsettled}")
        else:
            dismissed += 1
    changes = [*map(with_finding, _not_yet_told(run, settled)), *detection.lost_cases]
    beside = {suspect.change.id for suspect in detection.suspects if suspect.is_beside_the_point}
    order = typing.get_args(Verdict)
    changes.sort(key=lambda it: (order.index(it.verdict), it.id in beside, -size_of(it)))
    # What a case is not measured for goes with the finding of what it is measured for.
    main = {(it.case_id, it.verdict): it.finding for it in changes if it.id not in beside}
    changes = [
        it.model_copy(update={"finding": main.get((it.case_id, it.verdict), it.finding)})
        if it.id in beside
        else it
        for it in changes
    ]
    closed = {id for change in changes for id in change.closes}
    return {
        "changes": tuple(changes),
        "open_changes": tuple(it for it in detection.open_changes if it.id not in closed),
        "dismissed": dismissed,
        "unsettled": tuple(unsettled),
        "confirm_seconds": sum(it.seconds for it in confirmed.values()),
    }


def _as_recovery(change: Change, standing: list[Change]) -> Change:
    closes = undone_by(change, standing)
    return (
        change.model_copy(update={"verdict": "recovered", "closes": closes}) if closes else change
    )


def _not_yet_told(run: Run, changes: list[Change]) -> list[Change]:
    """A run that is resumed late may find what a later run has told in the meantime."""
    if not changes:
        return []
    summary = run.summaries().latest
    own = {change.id for change in summary.changes} if summary else set()
    others = [it for it in Past(run.store, run.suite_name).changes if it.found_in != run.id]
    latest = {it.series: it.first_bad_started for it in others}
    return [
        it
        for it in changes
        if it.id in own or it.series not in latest or latest[it.series] < it.first_bad_started
    ]
