"""Makes the runner of a batch, with all that the run has prepared for it."""

from pathlib import Path

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Dataset, Status
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.datasets import Need, source_in
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import needs_of, requirements_of


def runner_for(
    run: Run,
    case: Case,
    pool: WorkerPool,
    hosts: Hosts,
    is_extra: bool = False,
    benchmark: Benchmark | None = None,
) -> Runner:
    """Return the runner of the batch that begins with `case`, or raise `CaseFailed`.

    Extra trials are those that confirm or compare. A `benchmark` runs in place of the suite's.
    """
    suite = selection_of(run).suite
    benchmark = benchmark or suite.benchmark_of(case)
    if is_extra:
        benchmark = benchmark.for_extra_trials()
    # Before the data is looked for: none was staged for a case that lacks its GPUs.
    _check_gpus(run, pool, requirements_of(suite, case).gpus)
    runner = benchmark.open(_setup_of(run, benchmark, case, pool, hosts))
    if runner.gpus:
        _check_gpus(run, pool, runner.gpus.stop)
    return runner


def _check_gpus(run: Run, pool: WorkerPool, needed: int) -> None:
    if needed and len(pool.gpus) < needed:
        # A pod asked for its GPUs, so there a missing one is a fault.
        status: Status = "failed" if run.request.on_cluster else "skipped"
        raise CaseFailed(status, f"it needs {needed} GPU, and this machine has {len(pool.gpus)}")


def _setup_of(
    run: Run, benchmark: Benchmark, case: Case, pool: WorkerPool, hosts: Hosts
) -> CaseSetup:
    suite = selection_of(run).suite
    data, weights = needs_of(suite, case)
    source = source_in(suite.datasets, case.params)
    mounts = source.mounts if source else []
    setup = CaseSetup(
        benchmark,
        case,
        pool,
        hosts,
        dataset=_staged(run, data),
        weights=_staged(run, weights),
        mounts=tuple(str(pool.folder / mount) for mount in mounts),
    )
    for folder in setup.data_folders():
        if not Path(folder).exists():
            raise CaseFailed("failed", f"data set {data}: there is no {folder}")
    return setup


def _staged(run: Run, need: Need | None) -> Dataset | None:
    if need is None:
        return None
    staging = run.stagings(need).latest
    if not staging or not staging.dataset:
        raise CaseFailed("failed", f"data set {need}: {staging.error if staging else 'not staged'}")
    return staging.dataset
