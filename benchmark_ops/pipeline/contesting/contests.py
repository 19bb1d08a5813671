"""Sets two builds against each other on some of a shard's cases."""

import logging
from collections.abc import Iterator

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.comparison.contest import Contest
from benchmark_ops.measure.comparison.operators import compare_operators
from benchmark_ops.measure.comparison.subjects import compare_subjects
from benchmark_ops.measure.distributed.hosts import Hosts
from benchmark_ops.measure.operators import OperatorRounds, sharing_processes
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.pipeline.machine_lock import machine_of
from benchmark_ops.pipeline.measuring.findings import check_gpus
from benchmark_ops.pipeline.measuring.setting import contender
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.placement import hosts_of

log = logging.getLogger(__name__)

BUDGETS_IN_A_CONTEST = 4  # of the benchmark's own


def together(run: Run, cases: list[Case]) -> list[list[Case]]:
    """Operators in the groups that share their trials, and any other case alone."""
    benchmarks = run.suite.benchmark
    alone = [[case] for case in cases if not benchmarks[case.benchmark].operators]
    return alone + sharing_processes([it for it in cases if benchmarks[it.benchmark].operators])


def hold(
    run: Run, contests: list[Contest], benches: list[Bench], hosts: Hosts
) -> Iterator[Contest]:
    """Yields each contest when it is over. `benches` are the baseline's and the candidate's."""
    by_id = {contest.case.id: contest for contest in contests}
    for cases in together(run, [contest.case for contest in contests]):
        group = [by_id[case.id] for case in cases]
        log.info("compare: %s with %s", cases[0].title, benches[1].name)
        try:
            with machine_of(run):
                _hold(run, group, benches, hosts)
        except CaseFailed as failure:
            for contest in group:
                contest.failure = failure
        for contest in group:
            if contest.failure:
                cause = benches[1].scrub(benches[0].scrub(str(contest.failure)))
                contest.failure = CaseFailed(contest.failure.status, cause)
            yield contest


def _hold(run: Run, group: list[Contest], benches: list[Bench], hosts: Hosts) -> None:
    case = group[0].case
    benchmark = selection_of(run).suite.benchmark[case.benchmark]
    if benchmark.operators:
        check_gpus(run, benches[0], OperatorRounds(benchmark, benches[0].environment, case).gpus)
        compare_operators(group, benchmark, benches)
        return
    if run.request.on_cluster and hosts_of(case.params) > 1:
        raise CaseFailed("skipped", "only the first of several pods has both builds")
    # In a comparison's run each side has its own name, by which its data is staged.
    first, second = (case.model_copy(update={"environment": bench.name}) for bench in benches)
    first = first if first.environment in run.suite.environment else case
    with (
        contender(run, first, benches[0], hosts, is_extra=True) as baseline,
        contender(run, second, benches[1], hosts, is_extra=True) as candidate,
    ):
        compare_subjects(group[0], [baseline, candidate])
