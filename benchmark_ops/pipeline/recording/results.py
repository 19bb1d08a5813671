"""Gives every result, measured or not, what the suite says about its case."""

from typing import Any

from benchmark_ops.records import Case, Result
from benchmark_ops.redaction import withhold_labels
from benchmark_ops.storage.runs import Run


def new_result(run: Run, case: Case, **findings: Any) -> Result:
    benchmark = run.suite.benchmark_of(case)
    labels = run.suite.labels | benchmark.labels | run.request.options.labels
    return Result(
        **dict(case),
        framework=run.suite.available_environments[case.environment].framework,
        model=benchmark.network,
        gpus=benchmark.gpus_on_all_hosts(case.params),
        price_per_hour=run.suite.price_of(case),
        version=benchmark.version,
        owner=benchmark.owner,
        quarantine=benchmark.quarantine
        and benchmark.quarantine.note_on(run.request.started.date()),
        labels=labels | withhold_labels(findings.pop("labels", {})),
        **findings,
    )
