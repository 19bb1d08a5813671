"""Names tonight's suspects, and chooses those that there is time to measure again."""

import logging

from benchmark_ops.records import Summary
from benchmark_ops.regressions.coverage import lost_cases
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.regressions.records import Detection, detection_of, detections, digest_of
from benchmark_ops.regressions.series import Series, plain_id, read_series
from benchmark_ops.regressions.suspects import Suspect, find_suspects
from benchmark_ops.regressions.withdrawing import withdraw_mistakes
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)

_USUAL_REPEATS = 8  # what a real change costs; a blip costs one
# The default budget is the largest of these three, so that a short suite can confirm many
# suspects, a long one takes at most half as long again, and the worst suspect is always settled.
_SMALLEST_BUDGET_SECONDS = 600
_SHARE_OF_RUN = 0.5
_REPEATS_OF_WORST = 24
_UNTIMED_CASE_SECONDS = 0.01  # above 0, so that such a case gets a share of the budget


def is_detected(run: Run, summary: Summary) -> bool:
    """Return whether `detect` has nothing left to do for these results."""
    if summary.ad_hoc:  # it measured something else than its history did, so it is not tested
        return True
    detection = detection_of(run)
    return detection is not None and detection.results == digest_of(summary.results)


def detect(run: Run) -> None:
    """Store the run's suspects and lost cases, unless that is already done."""
    summary = run.summary()
    if is_detected(run, summary):
        return
    history = History(run.store, run.suite_name, before=Night(summary.run_id, summary.started))
    nights, all_series = read_series(history, summary)
    withdraw_mistakes(run, history.changes, all_series)
    suspects, tested, too_new = find_suspects(history, summary, nights, all_series)
    lost = lost_cases(history, summary)
    changed_cases = {suspect.change.case_id for suspect in suspects}
    changed_cases |= {change.case_id for change in lost}
    known_ids = [change.id for change in history.changes if change.case_id in changed_cases]
    log.info("detect: series tested %d, too new %d, suspect %d", tested, too_new, len(suspects))
    detection = Detection(
        results=digest_of(summary.results),
        tested=tested,
        too_new=too_new,
        suspects=tuple(suspects),
        chosen=_within_budget(suspects, summary, run.suite.confirm_budget),
        lost_cases=tuple(lost),
        open_changes=tuple(open_changes(run.store, run.suite_name, history.changes)),
        known_changes=tuple(known_ids),
        series_ids=_suffixed_ids(all_series),
        new_series=_new_series(all_series),
    )
    detections(run).add(detection)


def _suffixed_ids(all_series: list[Series]) -> dict[str, str]:
    ids = [series.id for series in all_series]
    return {plain_id(id): id for id in ids if plain_id(id) != id}


def _new_series(all_series: list[Series]) -> tuple[str, ...]:
    notes = []
    for series in all_series:
        # Only a stored number begins a series, so a night without one leaves this to the next.
        if series.former_unit and series.result.status == "ok" and series.metric.value is not None:
            unit = series.metric.unit or "no unit"
            cause = f"{series.former_unit} cannot be converted to {unit}"
            notes.append(f"{series.result.title} {series.name}: {cause}")
    return tuple(notes)


def _within_budget(
    suspects: list[Suspect], summary: Summary, budget: float | None
) -> dict[str, float]:
    """Return the cases to measure again, the worst first, each with its seconds of the budget.

    The budget is shared out beforehand, since the shards confirm side by side.
    """
    if not suspects:
        return {}
    seconds = {result.id: result.seconds or _UNTIMED_CASE_SECONDS for result in summary.results}
    case_ids = list(dict.fromkeys(suspect.change.case_id for suspect in suspects))
    if budget is None:
        budget = max(
            _SMALLEST_BUDGET_SECONDS,
            _SHARE_OF_RUN * sum(seconds.values()),
            _REPEATS_OF_WORST * seconds[case_ids[0]],
        )
    costs = {}
    left = budget
    for case_id in case_ids:
        cost = _USUAL_REPEATS * seconds[case_id]
        if cost <= left:
            costs[case_id] = cost
            left -= cost
    spent = budget - left
    return {case_id: cost * budget / spent for case_id, cost in costs.items()}
