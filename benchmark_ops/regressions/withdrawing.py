"""Takes back earlier changes that tonight's definition of their metric shows to be wrong."""

import logging

from benchmark_ops.records import Change
from benchmark_ops.regressions.open_regressions import open_changes, withdraw, withdrawn_ids
from benchmark_ops.regressions.series import Series, is_tested, plain_id
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


def withdraw_mistakes(run: Run, told: list[Change], all_series: list[Series]) -> None:
    """Withdraw the wrong changes that still have an effect: they are open, or closed another."""
    tested = {plain_id(series.id): series for series in all_series if is_tested(series)}
    withdrawn = withdrawn_ids(run.store, run.suite_name)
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
        withdraw(run.store, run.suite_name, change, reason)
