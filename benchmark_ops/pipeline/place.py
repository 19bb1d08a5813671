"""Gives a run its place among its suite's runs."""

from benchmark_ops.storage.order import Begun, RunOrder, run_name
from benchmark_ops.storage.runs import Run


def take_place(run: Run) -> None:
    """A run that is resumed stays where it was, before the runs that came in the meantime."""
    if run.exists("plan.json"):
        return
    name = run_name(run.suite_name, run.id, run.request.started)
    order, backfill = RunOrder(run.store, run.suite_name), run.request.options.backfill
    if backfill:
        order.mark_backfilled(name, may_lead=backfill.is_on_branch)
    else:
        request = run.request
        begun = Begun(
            run_id=run.id,
            started=request.started,
            ad_hoc=request.options.is_ad_hoc,
            suite_file=request.suite_file,
        )
        order.take_place(name, begun)
