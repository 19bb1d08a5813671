"""Gathers what `detect` and `confirm` found, as a summary's fields."""

import typing
from typing import Any

from benchmark_ops.records import Change, Verdict
from benchmark_ops.regressions.explaining import with_finding
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.open_regressions import open_changes, undone_by
from benchmark_ops.regressions.records import Detection, confirmations, detection_of
from benchmark_ops.regressions.settling import Settlement
from benchmark_ops.regressions.suspects import size_of
from benchmark_ops.storage.runs import Run


def findings_of(run: Run) -> dict[str, Any]:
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
    found = [*map(with_finding, settled), *detection.lost_cases]
    changes, still_open = _not_yet_told(run, detection, found)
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
        "open_changes": tuple(it for it in still_open if it.id not in closed),
        "dismissed": dismissed,
        "unsettled": tuple(unsettled),
        "confirm_seconds": sum(it.seconds for it in confirmed.values()),
        "series_ids": detection.series_ids,
        "new_series": detection.new_series,
    }


def _as_recovery(change: Change, standing: list[Change]) -> Change:
    closes = undone_by(change, standing)
    return (
        change.model_copy(update={"verdict": "recovered", "closes": closes}) if closes else change
    )


def _not_yet_told(
    run: Run, detection: Detection, found: list[Change]
) -> tuple[list[Change], list[Change]]:
    """Return those of `found` that no other run has told since `detect`, and the open changes.

    The other run may have gone on beside this one, or come before this one was resumed.
    """
    still_open = list(detection.open_changes)
    if not found:
        return [], still_open
    told = History(run.store, run.suite_name).changes
    own = {change.id for change in told if change.found_in == run.id}
    known = own | set(detection.known_changes)
    told_since = {_subject(change) for change in told if change.id not in known}
    repeated = {_subject(change) for change in found if change.id not in own} & told_since
    if repeated:  # for those, the other run's account holds
        open_now = open_changes(run.store, run.suite_name, told)
        still_open = [change for change in still_open if _subject(change) not in repeated]
        still_open += [change for change in open_now if _subject(change) in repeated]
    return [change for change in found if _subject(change) not in repeated], still_open


def _subject(change: Change) -> str:
    return change.series or f"{change.case_id} {change.verdict}"
