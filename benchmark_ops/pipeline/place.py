"""Gives a run its place among its suite's runs."""

from benchmark_ops.storage.order import RunOrder, run_name
from benchmark_ops.storage.runs import Run


def take_place(run: Run) -> None:
    """A run that is resumed stays where it was, before the runs that came in the meantime."""
    if not run.exists("plan.json"):
        name = run_name(run.suite_name, run.id, run.request.started)
        RunOrder(run.store, run.suite_name).take_place(name)
