"""Gathers what `detect` and `confirm` found, as a summary's fields."""

import typing
from collections import defaultdict

from benchmark_ops.records import Change, ProfiledResult, Record, Verdict
from benchmark_ops.regressions.causes.explaining import with_finding
from benchmark_ops.regressions.culprits.searches import (
    search_plans,
    seconds_of_searches,
    with_searches,
)
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.judged import with_judgements
from benchmark_ops.regressions.open_regressions import open_changes, with_what_it_closes
from benchmark_ops.regressions.records import (
    ConfirmationResult,
    Detection,
    confirmations,
    detection_of,
    digest_of,
)
from benchmark_ops.regressions.resolutions import coarse_series
from benchmark_ops.regressions.series import plain_id
from benchmark_ops.regressions.settling.evidence import Settlement
from benchmark_ops.regressions.suspects import Suspect, size_of
from benchmark_ops.storage.runs import Run

_WORST_FIRST = typing.get_args(Verdict)


class Findings(Record):
    """What a run concluded. Each field is the `Summary`'s of the same name."""

    results: tuple[ProfiledResult, ...]
    changes: tuple[Change, ...] = ()
    open_changes: tuple[Change, ...] = ()
    dismissed: int = 0
    unsettled: tuple[str, ...] = ()
    confirm_seconds: float = 0
    series_ids: dict[str, str] = {}
    new_series: tuple[str, ...] = ()
    judged_series: int | None = None
    coarse_series: tuple[str, ...] = ()


def findings_of(run: Run, results: tuple[ProfiledResult, ...]) -> Findings:
    """Return what the run has concluded so far, which is nothing before `detect`."""
    detection = detection_of(run)
    if detection is None:
        return Findings(results=results)
    confirmed = _confirmed(run, detection)
    settled = _settled(detection, confirmed)
    changes, still_open = _changes(run, detection, settled)
    results = _with_extra_seconds(run, results, confirmed)
    seconds = sum(result.confirm_seconds + result.bisect_seconds for result in results)
    moved = [(suspect.change, settlement) for suspect, settlement in settled if suspect.has_moved]
    judged_series = None
    coarse: list[str] = []
    if detection.assessments is not None and detection.results == digest_of(results):
        results = with_judgements(results, detection.assessments, settled)
        judged_series, coarse = coarse_series(results)
    return Findings(
        results=results,
        changes=tuple(changes),
        open_changes=tuple(still_open),
        dismissed=sum(end.is_dismissal for _, end in moved),
        unsettled=tuple(
            f"{change.title} {change.metric}: {end.unsettled}"
            for change, end in moved
            if end.unsettled
        ),
        confirm_seconds=seconds,
        series_ids=detection.series_ids,
        new_series=detection.new_series,
        judged_series=judged_series,
        coarse_series=tuple(coarse),
    )


def changes_of(run: Run) -> tuple[list[Change], list[Change]]:
    """Return the run's changes so far, the worst first, and the earlier ones still open."""
    detection = detection_of(run)
    if detection is None:
        return [], []
    return _changes(run, detection, _settled(detection, _confirmed(run, detection)))


def _confirmed(run: Run, detection: Detection) -> dict[str, ConfirmationResult | None]:
    return {case_id: confirmations(run, case_id).latest for case_id in detection.chosen}


def _with_extra_seconds(
    run: Run, results: tuple[ProfiledResult, ...], confirmed: dict[str, ConfirmationResult | None]
) -> tuple[ProfiledResult, ...]:
    """Return the results with what confirming each took, and searching for its culprits."""
    spent: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for case_id, confirmation in confirmed.items():
        if confirmation:
            spent[case_id]["confirm_seconds"] = confirmation.seconds
    plan = search_plans(run).latest
    for change in plan.changes if plan else ():
        spent[change.case_id]["bisect_seconds"] += seconds_of_searches(run, [change])
    return tuple(it.model_copy(update=spent[it.id]) if it.id in spent else it for it in results)


def _settled(
    detection: Detection, confirmed: dict[str, ConfirmationResult | None]
) -> list[tuple[Suspect, Settlement]]:
    return [(suspect, _settlement_of(suspect.change, confirmed)) for suspect in detection.suspects]


def _changes(
    run: Run, detection: Detection, settled: list[tuple[Suspect, Settlement]]
) -> tuple[list[Change], list[Change]]:
    open_by_series = defaultdict(list)
    for change in detection.open_changes:
        open_by_series[plain_id(change.series or "")].append(change)
    found = {change.id: change for change in (*detection.other_changes, *detection.lost_cases)}
    for suspect, settlement in settled:
        if settlement.change:
            still_open = open_by_series[plain_id(settlement.change.series or "")]
            change = with_what_it_closes(settlement.change, still_open, suspect.smallest_share)
            found[change.id] = change
    changes = list(map(with_finding, found.values()))
    if run.request.options.backfill:
        changes = [change.model_copy(update={"is_backfilled": True}) for change in changes]
        earlier: list[Change] = []
    else:
        changes, earlier = _not_yet_told(run, detection, changes)
    changes, earlier = with_searches(run, changes), with_searches(run, earlier)
    secondary_ids = {suspect.change.id for suspect in detection.suspects if suspect.is_secondary}
    changes = _worst_first(changes, secondary_ids)
    changes = _with_primary_findings(changes, secondary_ids)
    closed_ids = {closed_id for change in changes for closed_id in change.closes}
    return changes, [change for change in earlier if change.id not in closed_ids]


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
    told = [change for change in told if not change.is_backfilled]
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
