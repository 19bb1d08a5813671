"""Finds what failed in a step, so that it can be reported or tried again."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.confirm import chosen_suspects, shards_to_confirm
from benchmark_ops.pipeline.execution.pools import pool_of
from benchmark_ops.pipeline.resolve import environments_of
from benchmark_ops.pipeline.stage import datasets_of
from benchmark_ops.regressions.records import confirmations
from benchmark_ops.storage.runs import Attempts, Run


def failures(run: Run, step: str, item: Any = None) -> Iterator[tuple[Attempts[Any], str]]:
    """Each with its cause. `item` is the environment for `resolve`, and else the shard."""
    if step == "resolve":
        pins = run.pins(item)
        if pins.latest and pins.latest.error:
            yield pins, f"environment {item}: {pins.latest.error}"
    elif step == "stage":
        for name in datasets_of(run):
            stagings = run.stagings(name)
            if stagings.latest and stagings.latest.error:
                yield stagings, f"data set {name}: {stagings.latest.error}"
    elif step == "confirm":
        chosen = {suspect.change.case_id for suspect in chosen_suspects(run)}
        for case in (case for case in run.plan.cases_of(item) if case.id in chosen):
            if (found := confirmations(run, case.id)).latest and found.latest.error:
                yield found, f"{case.title}: {found.latest.error}"
    elif step == "compare":
        for case in run.plan.cases_of(item):
            compared = run.comparisons(case.id)
            if compared.latest and (first := compared.latest.comparisons[0]).verdict == "failed":
                yield compared, f"{case.title}: {first.cause}"
    else:
        for case in run.plan.cases_of(item):
            results = run.results(case.id)
            if results.latest and results.latest.failed:
                yield results, f"{results.latest.title}: {results.latest.cause}"


def retry_failed(run: Run) -> None:
    tasks: list[tuple[str, Any]] = [("resolve", name) for name in environments_of(run)]
    if run.exists("plan.json"):
        tasks += [("stage", None), *(("measure", n) for n in range(len(run.plan.shards)))]
        tasks += [("confirm", number) for number in shards_to_confirm(run)]
    failed = [attempts for step, item in tasks for attempts, _ in failures(run, step, item)]
    if failed:
        _refuse_changes(run)
    for attempts in failed:
        attempts.ask_for_another()


def _refuse_changes(run: Run) -> None:
    """Raise `BadInput` now, or a refused retry would leave the run with unfinished cases."""
    for name in environments_of(run):
        pin = run.pins(name).latest
        if not pin or not pin.python:
            continue
        # An environment that cannot be built fails its own cases, later.
        with suppress(StepFailed), pool_of(run, name, pin) as pool, pool.unchanged():
            pass
