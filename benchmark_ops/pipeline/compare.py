"""Compares one shard's cases in the run's two environments."""

from benchmark_ops.errors import Regression, StepFailed
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.pipeline.execution.other_builds import beside
from benchmark_ops.pipeline.execution.pairing import Build, compare_builds
from benchmark_ops.pipeline.execution.pools import pool_of
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Comparison, Comparisons, Pairing
from benchmark_ops.regressions.screening.budget import BUDGETS_IN_A_COMPARISON
from benchmark_ops.runtime.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.storage.runs import Run


def pairing_of(run: Run) -> Pairing:
    assert run.request.options.pairing
    return run.request.options.pairing


def shards_to_compare(run: Run) -> list[int]:
    """The plan has each case on both sides, so that both sides' data is staged."""
    baseline, _ = pairing_of(run).sides
    return [number for number, shard in enumerate(run.plan.shards) if shard.environment == baseline]


def compare(run: Run, shard: int, hosts: Hosts | None = None) -> None:
    suite, pairing = selection_of(run).suite, pairing_of(run)
    own = run.pins(list(pairing.sides)[1]).latest
    baseline, candidate = (
        pool_of(run, name, beside(run.pins(name).latest, own)) for name in pairing.sides
    )
    attempts = {case.id: run.comparisons(case.id) for case in run.plan.cases_of(shard)}
    comparisons = [
        PairedComparison(
            case,
            suite.benchmark_of(case),
            pairing.budget or BUDGETS_IN_A_COMPARISON * suite.benchmark_of(case).budget,
            is_rough=pairing.is_rough,
        )
        for case in run.plan.cases_of(shard)
        if attempts[case.id].is_pending
    ]
    hosts = hosts or MpiHosts(candidate.environment.machines)
    builds = [Build(baseline), Build(candidate)]
    with baseline, candidate:
        for comparison in compare_builds(run, comparisons, builds, hosts):
            found = Comparisons(comparisons=tuple(comparison.comparisons(candidate.name)))
            attempts[comparison.case.id].add(found)


def failed_comparison(run: Run, case: Case, cause: str) -> Comparisons:
    candidate = list(pairing_of(run).sides)[1]
    return Comparisons(
        comparisons=(Comparison(**dict(case), candidate=candidate, verdict="failed", cause=cause),)
    )


def comparisons_of(run: Run) -> list[Comparison]:
    """At least one for each planned case."""
    found: list[Comparison] = []
    for shard in shards_to_compare(run):
        for case in run.plan.cases_of(shard):
            lost = failed_comparison(run, case, "its shard ended before the case was compared")
            found += (run.comparisons(case.id).latest or lost).comparisons
    return found


def judge_comparisons(comparisons: list[Comparison]) -> None:
    verdicts = [str(comparison.verdict) for comparison in comparisons]
    for verdict, error in (("regression", Regression), ("failed", StepFailed)):
        if count := verdicts.count(verdict):
            raise error(f"{verdict}: {count} of {len(verdicts)} comparisons")
    if set(verdicts) == {"skipped"}:
        raise StepFailed(f"nothing was compared: {comparisons[0].cause}")
