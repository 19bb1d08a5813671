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

_SMALLEST_BUDGET = 600
_USUAL_REPEATS = 8  # what a real change costs; a blip costs one


def is_detected(run: Run, summary: Summary) -> bool:
    """An ad hoc run measured something else than its history did, so it is not tested."""
    latest = detection_of(run)
    return summary.ad_hoc or bool(latest and latest.results == digest_of(summary.results))


def detect(run: Run) -> None:
    if is_detected(run, summary := run.summary()):
        return
    history = History(run.store, run.suite_name, before=Night(summary.run_id, summary.started))
    nights, all_series = read_series(history, summary)
    withdraw_mistakes(run, history.changes, all_series)
    suspects, tested, too_new = find_suspects(history, summary, nights, all_series)
    lost = lost_cases(history, summary)
    with_news = {suspect.change.case_id for suspect in suspects}
    with_news |= {change.case_id for change in lost}
    log.info("detect: series tested %d, too new %d, suspect %d", tested, too_new, len(suspects))
    detections(run).add(
        Detection(
            results=digest_of(summary.results),
            tested=tested,
            too_new=too_new,
            suspects=tuple(suspects),
            chosen=_within_budget(suspects, summary, run.suite.confirm_budget),
            lost_cases=tuple(lost),
            open_changes=tuple(open_changes(run.store, run.suite_name, history.changes)),
            known_changes=tuple(
                change.id for change in history.changes if change.case_id in with_news
            ),
            series_ids=_suffixed_ids(all_series),
            new_series=_new_series(all_series),
        )
    )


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
    """Shared out beforehand, since the shards confirm side by side."""
    seconds = {result.id: result.seconds or 0.01 for result in summary.results}
    costs = {it.change.case_id: _USUAL_REPEATS * seconds[it.change.case_id] for it in suspects}
    if budget is None:
        worst = next(iter(costs.values()), 0)
        budget = max(_SMALLEST_BUDGET, sum(seconds.values()) / 2, 3 * worst)
    chosen, left = {}, budget
    for case_id, cost in costs.items():
        if cost <= left:
            chosen[case_id], left = cost, left - cost
    return {case_id: cost * budget / (budget - left) for case_id, cost in chosen.items()}
