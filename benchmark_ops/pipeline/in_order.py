"""All the steps in one process, in the DAG's order."""

import itertools
import logging
from collections.abc import Callable
from functools import partial

from benchmark_ops.digests import short_digest
from benchmark_ops.disk.folders import locked
from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.pipeline.compare import compare, comparisons_of, shards_to_compare
from benchmark_ops.pipeline.confirm import confirm, shards_to_confirm
from benchmark_ops.pipeline.detect import detect
from benchmark_ops.pipeline.execution.pools import pool_for
from benchmark_ops.pipeline.measure import measure_on
from benchmark_ops.pipeline.place import take_place
from benchmark_ops.pipeline.plan import plan
from benchmark_ops.pipeline.profile import profile
from benchmark_ops.pipeline.publish import mending_summaries, publish, turn_to_publish
from benchmark_ops.pipeline.resolve import environments_of, resolve
from benchmark_ops.pipeline.retry import retry_failed
from benchmark_ops.pipeline.stage import stage
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.records import Comparison, Shard, Summary
from benchmark_ops.redaction import scrub
from benchmark_ops.regressions.findings import findings_of
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


def run_steps(
    run: Run, retry: bool = False, after_shard: Callable[[Run, int], None] | None = None
) -> Summary:
    """Does whatever the run has not done yet, up to publishing in the store."""
    log.info("run %s of %s, in %s", run.id, run.suite_name, run.store.address)
    take_place(run)
    if retry:
        retry_failed(run)
    shards = _prepare(run)
    for _, alike in itertools.groupby(range(len(shards)), lambda at: shards[at].environment):
        numbers = list(alike)
        with pool_for(run, numbers[0]) as pool:
            for number in numbers:
                measure_on(pool, run, number)
                if after_shard:
                    after_shard(run, number)
    profile(run)
    # Two processes on one run would each confirm its suspects, and could tell different news.
    lock = cache_folder() / "locks" / short_digest([run.store.address, run.folder])
    with locked(lock, "another process to finish this run"):
        return _conclude(run)


def _conclude(run: Run) -> Summary:
    summary = summarize(run)
    try:
        mending_summaries(run.store, partial(detect, run))
        for number in shards_to_confirm(run):
            mending_summaries(run.store, partial(confirm, run, number))
    except Exception as error:  # the results are published anyway, and `verdict` fails the run
        log.error("changes could not be looked for: %s", scrub(str(error) or repr(error), {}))
    with turn_to_publish(run):
        if any(value != getattr(summary, name) for name, value in findings_of(run).items()):
            summary = summarize(run)
        publish(run.store, summary)
    return summary


def compare_steps(run: Run) -> list[Comparison]:
    """The same, for a run whose options have a `pairing`."""
    log.info("run %s of %s, in %s", run.id, run.suite_name, run.store.address)
    _prepare(run)
    for number in shards_to_compare(run):
        compare(run, number)
    return comparisons_of(run)


def _prepare(run: Run) -> tuple[Shard, ...]:
    for environment in environments_of(run):
        resolve(run, environment)
    shards = plan(run).shards
    stage(run)
    return shards
