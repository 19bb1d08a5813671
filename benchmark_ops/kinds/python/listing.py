"""Asks an environment what its Python benchmarks hold."""

import contextlib
import logging
from collections.abc import Sequence

from benchmark_ops.kinds.python.arguments import for_class
from benchmark_ops.kinds.python.benchmark import PythonBenchmark
from benchmark_ops.records import Listing, Params
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.worker_pool import Parent, WorkerPool

log = logging.getLogger(__name__)

_LISTING_SECONDS = 600


def list_benchmarks(
    pool: WorkerPool, wanted: Sequence[tuple[PythonBenchmark, Params]]
) -> dict[str, Listing]:
    """One that cannot be imported is left out: its trial then fails, with the cause and a log."""
    listings: dict[str, Listing] = {}
    while wanted:
        (first, _), asked = wanted[0], [wanted[0]]
        job = {"session": "python.listing", "target": first.python}
        try:
            with (
                pool.trial_context(Parent(), range(0)) as context,
                Trial(context, job, min(_LISTING_SECONDS, max(first.timeout, 60))) as trial,
            ):
                ready = trial.ask()
                # A process for each module, since what one imports would hide what the next does.
                for benchmark, params in wanted:
                    is_beside = benchmark.python.startswith(f"{ready['module']}.")
                    if benchmark is first or (is_beside and not ready["is_package"]):
                        asked = [*asked, (benchmark, params)]
                        listings[benchmark.name] = _describe(trial, pool, benchmark, params)
                with contextlib.suppress(CaseFailed):
                    trial.finish()
        except CaseFailed as failure:
            cause = pool.scrub(str(failure))
            log.error("%s cannot be listed: %s", asked[-1][0].python, cause)
        finished = {benchmark.name for benchmark, _ in asked}
        wanted = [entry for entry in wanted if entry[0].name not in finished]
    return listings


def _describe(
    trial: Trial, pool: WorkerPool, benchmark: PythonBenchmark, params: Params
) -> Listing:
    request = {
        "do": "describe",
        "target": benchmark.python,
        "selectors": benchmark.perfzero.methods,
    }
    return Listing(
        **trial.ask(request | for_class(params, None, benchmark.perfzero, pool.folder, ""))
    )
