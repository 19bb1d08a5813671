"""Asks for another attempt at all that failed in a run."""

from contextlib import suppress

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.execution.pools import pool_of
from benchmark_ops.pipeline.resolve import environments_of
from benchmark_ops.pipeline.steps import NIGHT, RESOLVE
from benchmark_ops.storage.runs import Run


def retry_failed(run: Run) -> None:
    steps = NIGHT if run.exists("plan.json") else (RESOLVE,)
    failures = []
    for step in steps:
        for item in step.all_items(run):
            failures += step.failures_in(run, item)
    if failures:
        _refuse_changes(run)
    for failure in failures:
        failure.attempts.ask_for_another()


def _refuse_changes(run: Run) -> None:
    """Raise `BadInput` now, or a refused retry would leave the run with unfinished cases."""
    for name in environments_of(run):
        pin = run.pins(name).latest
        if not pin or not pin.python:
            continue
        # An environment that cannot be built fails its own cases, later.
        with suppress(StepFailed), pool_of(run, name, pin) as pool, pool.unchanged():
            pass
