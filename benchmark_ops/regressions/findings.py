"""Gathers what `detect` and `confirm` found, as a summary's fields."""

import typing

from benchmark_ops.records import Change, Record, Verdict
from benchmark_ops.regressions.explaining import with_finding
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.open_regressions import open_changes, undone_by
from benchmark_ops.regressions.records import (
    ConfirmationResult,
    Detection,
    confirmations,
    detection_of,
)
from benchmark_ops.regressions.settling import Settlement
from benchmark_ops.regressions.suspects import size_of
from benchmark_ops.storage.runs import Run

_WORST_FIRST = typing.get_args(Verdict)


class Findings(Record):
    """What a run concluded. Each field is the `Summary`'s of the same name."""

    changes: tuple[Change, ...] = ()
    open_changes: tuple[Change, ...] = ()
    dismissed: int = 0
    unsettled: tuple[str, ...] = ()
    confirm_seconds: float = 0
    series_ids: dict[str, str] = {}
    new_series: tuple[str, ...] = ()


def findings_of(run: Run) -> Findings:
    """Return what the run has concluded so far, which is nothing before `detect`."""
    detection = detection_of(run)
    if detection is None:
        return Findings()
    results = {case_id: confirmations(run, case_id).latest for case_id in detection.chosen}

    confirmed, unsettled, dismissed = [], [], 0
    for suspect in detection.suspects:
        settlement = _settlement_of(suspect.change, results)
        if settlement.change:
            change = _as_recovery(settlement.change, list(detection.open_changes))
            confirmed.append(with_finding(change))
        elif settlement.unsettled:
            subject = f"{suspect.change.title} {suspect.change.metric}"
            unsettled.append(f"{subject}: {settlement.unsettled}")
        else:
            dismissed += 1

    changes, earlier = _not_yet_told(run, detection, [*confirmed, *detection.lost_cases])
    secondary_ids = {suspect.change.id for suspect in detection.suspects if suspect.is_secondary}
    changes = _worst_first(changes, secondary_ids)
    changes = _with_primary_findings(changes, secondary_ids)
    closed_ids = {closed_id for change in changes for closed_id in change.closes}
    return Findings(
        changes=tuple(changes),
        open_changes=tuple(change for change in earlier if change.id not in closed_ids),
        dismissed=dismissed,
        unsettled=tuple(unsettled),
        confirm_seconds=sum(result.seconds for result in results.values() if result),
        series_ids=detection.series_ids,
        new_series=detection.new_series,
    )


def _settlement_of(suspected: Change, results: dict[str, ConfirmationResult | None]) -> Settlement:
    """Return what became of a suspect. `results` has an entry for each case within the budget."""
    if suspected.case_id not in results:
        return Settlement(unsettled="the budget for measuring again ended")
    result = results[suspected.case_id]
    if result is None:
        return Settlement(unsettled="it is yet to be measured again")
    if suspected.metric in result.settlements:
        return result.settlements[suspected.metric]
    return Settlement(unsettled=result.error)


def _as_recovery(change: Change, open_regressions: list[Change]) -> Change:
    """Return the change as a recovery if it undoes an open one, and otherwise as it is."""
    closes = undone_by(change, open_regressions)
    if not closes:
        return change
    return change.model_copy(update={"verdict": "recovered", "closes": closes})


def _worst_first(changes: list[Change], secondary_ids: set[str]) -> list[Change]:
    def rank(change: Change) -> tuple[int, bool, float]:
        return _WORST_FIRST.index(change.verdict), change.id in secondary_ids, -size_of(change)

    return sorted(changes, key=rank)


def _with_primary_findings(changes: list[Change], secondary_ids: set[str]) -> list[Change]:
    """Return the changes, each secondary one in the finding of its case's primary one, if any."""
    primary_findings = {}
    for change in changes:
        if change.id not in secondary_ids:
            primary_findings[change.case_id, change.verdict] = change.finding
    grouped = []
    for change in changes:
        finding = primary_findings.get((change.case_id, change.verdict))
        if finding and change.id in secondary_ids:
            grouped.append(change.model_copy(update={"finding": finding}))
        else:
            grouped.append(change)
    return grouped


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
    own_ids = {change.id for change in told if change.found_in == run.id}
    known_ids = own_ids | set(detection.known_changes)
    told_since = {_subject(change) for change in told if change.id not in known_ids}
    to_tell = {_subject(change) for change in found if change.id not in own_ids}
    repeated = to_tell & told_since
    if repeated:  # for those, the other run's account holds
        open_now = open_changes(run.store, run.suite_name, told)
        still_open = [change for change in still_open if _subject(change) not in repeated]
        still_open += [change for change in open_now if _subject(change) in repeated]
    return [change for change in found if _subject(change) not in repeated], still_open


def _subject(change: Change) -> str:
    return change.series or f"{change.case_id} {change.verdict}"
