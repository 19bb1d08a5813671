"""Starts the worker's side of a harness, and asks it which cases there are."""

import contextlib
import importlib.util
import logging
from collections.abc import Sequence
from pathlib import Path

from benchmark_ops.kinds.harness.benchmark import HarnessBenchmark
from benchmark_ops.records import Listing
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.worker_pool import Parent, WorkerPool
from benchmark_ops.worker.channel import Message

log = logging.getLogger(__name__)

MOST_CASES = 100_000
LOADING_SECONDS = 600  # for importing, which is no part of a case's own timeout


def job_of(benchmark: HarnessBenchmark, pool: WorkerPool, first_case: str | None) -> Message:
    return {
        "session": f"harnesses.{benchmark.KEY}",
        "target": benchmark.given["path"],
        "given": benchmark.given,
        "first_case": first_case,  # of those that share the process; none to list them all
        "together": [],  # the cases that are known to come
        "timeout": benchmark.timeout,
        "scratch": pool.scratch,
        "most_cases": MOST_CASES,
    }


def lent_packages(benchmark: HarnessBenchmark) -> list[str]:
    """Return them as a `Parent` takes them."""
    lent = []
    for name in benchmark.LENT:
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin
        lent.append(f"{name}@{Path(spec.origin).parents[1]}")
    return lent


def list_harnesses(pool: WorkerPool, benchmarks: Sequence[HarnessBenchmark]) -> dict[str, Listing]:
    """One that cannot be listed is left out: its trial then fails, with the cause and a log."""
    listings = {}
    for benchmark in benchmarks:
        try:
            with (
                pool.trial_context(Parent(("", *lent_packages(benchmark))), range(0)) as context,
                Trial(context, job_of(benchmark, pool, None), LOADING_SECONDS) as trial,
            ):
                trial.ask()
                listings[benchmark.name] = listing_in(trial)
                with contextlib.suppress(CaseFailed):
                    trial.finish()
        except CaseFailed as failure:
            log.error("%s cannot be listed: %s", benchmark.name, pool.scrub(str(failure)))
    return listings


def listing_in(trial: Trial) -> Listing:
    listing = Listing(**trial.ask({"do": "cases"}))
    if len(listing.cases) > MOST_CASES:
        raise CaseFailed("failed", f"it has more than the limit of {MOST_CASES:,} cases")
    return listing
