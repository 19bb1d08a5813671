"""Says whether the run went well. It believes the store, not what the tasks reported."""

from benchmark_ops.errors import Regression, StepFailed, Unavailable
from benchmark_ops.notifications.exit_status import unreported_regressions
from benchmark_ops.notifications.notify import notify
from benchmark_ops.pipeline.steps import NIGHT
from benchmark_ops.pipeline.uploads import upload
from benchmark_ops.records import Change
from benchmark_ops.regressions.decisions import Decisions
from benchmark_ops.report.findings import change_line
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.warehouse import Warehouse


def verdict(run: Run, warehouse: Warehouse, outage: str | None = None) -> None:
    summary = run.summary()
    delivery = notify(run, summary)
    decisions = Decisions(run.store, run.suite_name)
    own = [change for change in summary.changes if change.verdict == "regression"]
    own = [change for change in own if not decisions.is_void(change)]
    found = [*own, *unreported_regressions(run, summary), *delivery.regressions]
    regressions = list({change.id: change for change in found}.values())
    causes = []
    if regressions:
        causes.append(_regressions_in_words(run, regressions))
    if failed := [result for result in summary.failures if not result.quarantine]:
        causes.append(f"{len(failed)} of {len(summary.results)} cases failed")
    for step in NIGHT:
        causes += step.unfinished_in(run)
    causes += delivery.failures + upload(run, summary)
    try:
        if outage or publication_id(summary) not in warehouse.publications():
            causes.append(outage or f"run {run.id} is not published in {warehouse.address}")
    except Unavailable as error:
        causes.append(str(error))
    if causes:
        raise (Regression if regressions else StepFailed)("; ".join(causes))


def _regressions_in_words(run: Run, regressions: list[Change]) -> str:
    first, *others = regressions
    words = f"regression: {change_line(first)}"
    if first.found_in != run.id:
        words += f", found in run {first.found_in}"
    if others:
        words += f", and {len(others)} more"
    return words
