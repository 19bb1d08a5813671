"""Compares one shard's cases in the run's two environments."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from benchmark_ops.errors import Regression, StepFailed, listed
from benchmark_ops.measurement.bulk_comparison import BulkComparison
from benchmark_ops.measurement.followed_comparison import FollowedComparison
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.pipeline.execution.machine_lock import working_time
from benchmark_ops.pipeline.execution.other_builds import beside
from benchmark_ops.pipeline.execution.pairing import Build, Profiles, compare_builds
from benchmark_ops.pipeline.execution.pools import pool_of
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Comparison, Comparisons, ComparisonTime, Pairing, Spending
from benchmark_ops.regressions.causes.comparisons import explained_rows
from benchmark_ops.regressions.screening.budget import BUDGETS_IN_A_COMPARISON
from benchmark_ops.report.comparisons import is_unjudged, subject_of
from benchmark_ops.runtime.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.storage.ledgers import COMPARISON_TIMES
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import make_case


def pairing_of(run: Run) -> Pairing:
    assert run.request.options.pairing
    return run.request.options.pairing


def shards_to_compare(run: Run) -> list[int]:
    """The plan has each case on both sides, so that both sides' data is staged."""
    baseline, _ = pairing_of(run).sides
    return [number for number, shard in enumerate(run.plan.shards) if shard.environment == baseline]


def cases_to_compare(run: Run, shard: int) -> list[Case]:
    """Return the shard's cases. If the plan has the one that a search follows, only that counts."""
    cases, followed = run.plan.cases_of(shard), pairing_of(run).followed
    if not followed:
        return cases
    baseline, _ = pairing_of(run).sides
    wanted = (baseline, followed.benchmark, followed.params)
    ids = {c.id for c in run.plan.cases if (c.environment, c.benchmark, c.params) == wanted}
    return [case for case in cases if case.id in ids or not ids]


def compare(run: Run, shard: int, hosts: Hosts | None = None) -> None:
    pairing = pairing_of(run)
    own = run.pins(list(pairing.sides)[1]).latest
    baseline, candidate = (
        pool_of(run, name, beside(run.pins(name).latest, own)) for name in pairing.sides
    )
    cases = cases_to_compare(run, shard)
    attempts = {case.id: run.comparisons(case.id) for case in cases}
    planned = [case for case in run.plan.cases if case.environment == baseline.name]
    counts = Counter(case.benchmark for case in (cases if pairing.followed else planned))
    pending = [case for case in cases if attempts[case.id].is_pending]
    comparisons = [_comparison_of(run, case, counts[case.benchmark]) for case in pending]
    hosts = hosts or MpiHosts(candidate.environment.machines)
    builds = [Build(baseline), Build(candidate)]
    profiles: Profiles = None if pairing.followed else "all"
    started = working_time()
    with baseline, candidate:
        for comparison in compare_builds(run, comparisons, builds, hosts, profiles):
            own_attempts, now = attempts[comparison.case.id], working_time()
            before = own_attempts.latest.seconds if own_attempts.latest else 0
            rows = tuple(explained_rows(comparison, candidate.name))
            own_attempts.add(Comparisons(comparisons=rows, seconds=before + now - started))
            started = now


def record_time(run: Run) -> None:
    """Add what each benchmark took to the suite's machine time."""
    by_benchmark: dict[str, Spending] = {}
    for shard in shards_to_compare(run):
        for case in cases_to_compare(run, shard):
            found, earlier = run.comparisons(case.id).latest, by_benchmark.get(case.benchmark)
            by_benchmark[case.benchmark] = Spending(
                benchmark=case.benchmark,
                seconds=(found.seconds if found else 0) + (earlier.seconds if earlier else 0),
                gpus=run.suite.benchmark_of(case).gpus_on_all_hosts(case.params),
                price_per_hour=run.suite.price_of(case),
            )
    entry = ComparisonTime(
        at=datetime.now(UTC),
        run_id=run.id,
        is_bisecting=pairing_of(run).is_bisecting,
        spent=tuple(by_benchmark.values()),
    )
    COMPARISON_TIMES.add(run.store, run.suite_name, entry)


def _comparison_of(run: Run, case: Case, siblings: int) -> PairedComparison:
    """`siblings` is how many cases of its benchmark are compared."""
    benchmark, pairing = selection_of(run).suite.benchmark_of(case), pairing_of(run)
    budget = pairing.budget or BUDGETS_IN_A_COMPARISON * benchmark.budget_among(siblings)
    if pairing.followed and pairing.followed.metric:
        metrics = [pairing.followed.metric]
        return FollowedComparison(case, benchmark, budget, metrics, pairing.followed.thresholds)
    if benchmark.NAMES_CASES:
        return BulkComparison(case, benchmark, budget, siblings, may_run_over=not pairing.budget)
    return PairedComparison(case, benchmark, budget, is_rough=pairing.is_rough)


def failed_comparison(run: Run, case: Case, cause: str) -> Comparisons:
    candidate = list(pairing_of(run).sides)[1]
    return Comparisons(
        comparisons=(Comparison(**dict(case), candidate=candidate, verdict="failed", cause=cause),)
    )


def comparisons_of(run: Run) -> list[Comparison]:
    """At least one for each planned case."""
    found: list[Comparison] = []
    for shard in shards_to_compare(run):
        for case in cases_to_compare(run, shard):
            lost = failed_comparison(run, case, "its shard ended before the case was compared")
            found += (run.comparisons(case.id).latest or lost).comparisons
    return found + _new_cases(run)


def _new_cases(run: Run) -> list[Comparison]:
    """Return a row for each case that was listed only in the candidate."""
    pairing = pairing_of(run)
    if pairing.followed:
        return []
    baseline, candidate = pairing.sides
    planned = {case.id for case in run.plan.cases}
    pin = run.pins(candidate).latest
    listings = pin.listings if pin else {}
    rows: list[Comparison] = []
    for case in run.plan.cases:
        theirs = make_case(case.benchmark, baseline, case.params)
        if case.benchmark not in listings or not case.params or theirs.id in planned:
            continue
        if run.suite.benchmark_of(case).is_broken(case.params, listings[case.benchmark]):
            cause = f"{candidate}: it cannot be imported; `run` shows why"
            rows += failed_comparison(run, theirs, cause).comparisons
        else:
            skip: dict[str, Any] = {"verdict": "skipped", "cause": "the baseline does not have it"}
            rows.append(Comparison(**dict(theirs), candidate=candidate, is_expected=True, **skip))
    return rows


def judge_comparisons(comparisons: list[Comparison]) -> None:
    verdicts = [str(comparison.verdict) for comparison in comparisons]
    for verdict, error in (("regression", Regression), ("failed", StepFailed)):
        if count := verdicts.count(verdict):
            raise error(f"{verdict}: {count} of {len(verdicts)} comparisons")
    if set(verdicts) == {"skipped"}:
        raise StepFailed(f"nothing was compared: {comparisons[0].cause}")


def refuse_unjudged(comparisons: list[Comparison]) -> None:
    """A check must not pass with a case that it could not judge."""
    unjudged = [row for row in comparisons if is_unjudged(row)]
    if unjudged:
        raise StepFailed(
            f"not judged: {listed(list(map(subject_of, unjudged)))}. "
            "Give a longer --budget or a larger `smallest_change`, or choose others with --only"
        )
