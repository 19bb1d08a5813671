"""Sets two builds against each other on some of a shard's cases."""

import logging
from collections.abc import Iterator
from typing import Literal, NamedTuple

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.measurement.paired import PairedTrials
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.measurement.paired_profiles import profile_both
from benchmark_ops.measurement.parents import start_alike
from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.pipeline.execution.machine_lock import machine_of
from benchmark_ops.pipeline.execution.runners import runner_for
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Comparison, Provenance
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.placement import hosts_of
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import batches_of, title_of

log = logging.getLogger(__name__)


# What to profile in a case that has changed. A night has its kernels already.
Profiles = Literal["calls", "all"] | None


class Build(NamedTuple):
    """One side of a pair."""

    pool: WorkerPool
    benchmark: Benchmark | None = None  # if it is not defined as it is tonight


def compare_builds(
    run: Run,
    comparisons: list[PairedComparison],
    builds: list[Build],
    hosts: Hosts,
    profiles: Profiles = None,
) -> Iterator[PairedComparison]:
    """Yield each comparison when it is over. `builds` are the baseline and the candidate."""
    pools = [build.pool for build in builds]
    by_case_id = {comparison.case.id: comparison for comparison in comparisons}
    cases = [comparison.case for comparison in comparisons]
    for batch in batches_of(selection_of(run).suite, cases):
        own = [by_case_id[case.id] for case in batch]
        log.info("compare: %s with %s", title_of(batch), pools[1].name)
        try:
            with machine_of(run):
                _compare_batch(run, own, builds, hosts, profiles)
        except CaseFailed as failure:  # a build could not start
            for comparison in own:
                comparison.failure = failure
        for comparison in own:
            if comparison.failure:
                cause = pools[1].scrub(pools[0].scrub(str(comparison.failure)))
                comparison.failure = comparison.failure.reworded(cause)
            yield comparison


def _compare_batch(
    run: Run,
    comparisons: list[PairedComparison],
    builds: list[Build],
    hosts: Hosts,
    profiles: Profiles,
) -> None:
    case = comparisons[0].case
    if run.request.on_cluster and hosts_of(case.params) > 1:
        raise CaseFailed("skipped", "only the first of several pods has both builds")
    runners = []
    for pool, benchmark in builds:
        own_case = case
        # In a comparison's run each side has its own name, by which its data is staged.
        if pool.name in run.suite.available_environments:
            own_case = case.model_copy(update={"environment": pool.name})
        runners.append(runner_for(run, own_case, pool, hosts, is_extra=True, benchmark=benchmark))
    if comparisons[0].parents_needed() == "alike":
        start_alike(runners)
    with runners[0], runners[1]:
        PairedTrials(selection_of(run).suite.benchmark_of(case), runners).run(comparisons)
        for comparison in comparisons:
            changed = [row for row in comparison.comparisons("") if row.has_changed]
            if changed:
                comparison.provenances = list(map(_provenance_of, runners))
            if profiles and run.request.options.profile and any(map(_is_timing, changed)):
                comparison.profiles = profile_both(runners, comparison.case, profiles == "all")


def _provenance_of(runner: Runner) -> Provenance:
    return runner.setup.pool.provenance(runner.parent, runner.gpus, runner.context, {})


def _is_timing(row: Comparison) -> bool:
    return meaning_of(row.metric or "", row.unit).quantity in ("time", "speed")
