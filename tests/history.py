"""Summaries of made-up nights."""

import random
from datetime import UTC, datetime, timedelta

from benchmark_ops.records import Kernel, Metric, Profile, ProfiledResult, Summary
from benchmark_ops.storage.parquet import write_tables
from benchmark_ops.storage.runs import Run, latest_keys, read_records
from benchmark_ops.storage.store import open_store
from benchmark_ops.suite.cases import make_case


def result(benchmark, value, environment="torch", params=None, **more):
    """A failed case if `value` is None."""
    metrics = {"throughput": Metric(value=value, unit="samples/s", better="higher")}
    findings = (
        {"status": "ok", "metrics": metrics} if value else {"status": "failed", "cause": "crashed"}
    )
    profile = Profile(kernels=[Kernel(name="conv", seconds=0.1, calls=2, share=1)])
    case = make_case(benchmark, environment, params or {})
    return ProfiledResult(**dict(case), **{"seconds": 10, "profile": profile, **findings, **more})


def night(days_ago, *results, **more):
    started = datetime.now(UTC) - timedelta(days=days_ago, hours=1)
    fields = {
        "run_id": f"night-{days_ago}",
        "suite": "demo",
        "revision": 1,
        "ad_hoc": False,
        "labels": {},
    }
    return Summary(**{**fields, "started": started, "results": results, **more})


def backfill(project, metric, nights=20, noise=0.01):
    """Gives the project's one real run earlier nights that scatter about its values."""
    store, draw = open_store(project.variables["BENCHMARK_OPS_STORE"]), random.Random(1)
    [real] = read_records(store, latest_keys(store, "summaries"), Summary)
    for back in range(1, nights):
        results = []
        for it in (it for it in real.results if metric in it.metrics):
            value = it.metrics[metric].value * draw.gauss(1, noise)
            scattered = {metric: it.metrics[metric].model_copy(update={"value": value})}
            results.append(it.model_copy(update={"metrics": scattered}))
        summary = night(back, *results, suite=real.suite)
        Run(store, real.suite, summary.run_id).summaries().add(summary)
        write_tables(store, summary)
