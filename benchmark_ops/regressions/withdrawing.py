"""Takes back earlier changes that tonight's definition of their metric shows to be wrong."""

import logging
from datetime import UTC, datetime

from benchmark_ops.records import Change, Decision
from benchmark_ops.regressions.decisions import Decisions
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.regressions.series import Series, is_tested, plain_id
from benchmark_ops.storage.ledgers import DECISIONS
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


def withdraw_mistakes(run: Run, told: list[Change], all_series: list[Series]) -> None:
    """Withdraw the wrong changes that still have an effect: they are open, or closed another."""
    tested = {plain_id(series.id): series for series in all_series if is_tested(series)}
    decisions = Decisions(run.store, run.suite_name).by_id.values()
    # Also one whose withdrawal someone has undone, who would else have to do so each night.
    withdrawn = {id for it in decisions if it.kind == "withdraw" for id in it.changes}
    still_open = {change.id for change in open_changes(run.store, run.suite_name, told)}
    for change in told:
        series = tested.get(plain_id(change.series or ""))
        is_open = change.id in still_open
        if not series or change.id in withdrawn or not (is_open or change.closes):
            continue
        if series.is_mistaken(change):
            reason = "it compared values in different units, or a value of 0 or less"
        elif is_open and change.better != series.metric.better:
            reason = f"{change.better} is no longer better"
        else:
            continue
        log.warning("withdrawn: %s %s, since %s", change.title, change.metric, reason)
        decision = Decision(
            kind="withdraw",
            by="benchmark-ops",
            reason=reason,
            at=datetime.now(UTC),
            changes=(change.id,),
            subject=f"{change.title} {change.metric}",
        )
        DECISIONS.add(run.store, run.suite_name, decision)
