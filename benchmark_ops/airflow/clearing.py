"""What clearing a task means: what failed in it is tried again, as the run's suite defined it."""

from pathlib import Path
from typing import Any

from airflow.sdk import get_current_context

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.steps import Step
from benchmark_ops.storage.runs import Run


def was_cleared() -> bool:
    """Whether this is the first try since someone cleared the task, as opposed to a retry.

    Clearing sets `max_tries` to the tries so far plus the task's `retries`.
    """
    context = get_current_context()
    tries_before = (context["ti"].max_tries or 0) - (context["task"].retries or 0)
    return tries_before > 0 and context["ti"].try_number == tries_before + 1


def retry_failures(run: Run, suite_file: Path, step: Step, item: Any) -> None:
    failures = step.failures_in(run, item)
    if failures and _has_changed(run, suite_file, step, item):
        raise StepFailed(
            f"{suite_file} has changed since this run started, and a run keeps its suite, so "
            "nothing was tried again. To measure the mended suite, trigger a new run; its field "
            "`benchmarks` can choose only those that failed"
        )
    for failure in failures:
        failure.attempts.ask_for_another()


def _has_changed(run: Run, suite_file: Path, step: Step, item: Any) -> bool:
    """An edit to another shard's benchmark does not count."""
    from benchmark_ops.suite.builds import as_asked
    from benchmark_ops.suite.loading import load_suite
    from benchmark_ops.suite.withholding import storable

    suites: list[dict[str, Any]] = [
        dict(run.request.suite),
        dict(storable(as_asked(load_suite(suite_file), run.request.options))),
    ]
    if step.items and step.items.kind == "shard":
        names = {case.benchmark for case in run.plan.cases_of(item)}
        for suite in suites:
            suite["benchmarks"] = [it for it in suite["benchmarks"] if it["name"] in names]
    return suites[0] != suites[1]
