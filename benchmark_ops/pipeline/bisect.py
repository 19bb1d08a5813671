"""Searches for the culprits of one shard's groups of regressions."""

import logging

from benchmark_ops.disk.space import check_cause
from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.execution.build_range import BuildRange
from benchmark_ops.pipeline.execution.culprit_search import CulpritSearch
from benchmark_ops.pipeline.execution.pools import pool_for
from benchmark_ops.pipeline.execution.reference_build import NotRebuilt
from benchmark_ops.pipeline.group import groups_in
from benchmark_ops.regressions.culprits.searches import (
    record_break,
    search_plans,
    seconds_of_searches,
    state_of,
)
from benchmark_ops.regressions.history import History
from benchmark_ops.runtime.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


def bisect(run: Run, shard: int, hosts: Hosts | None = None) -> None:
    plan, groups = search_plans(run).latest, groups_in(run, shard)
    if not plan:
        return
    history = History(run.store, run.suite_name)
    everything = [change for group in groups for change in group.changes]
    with pool_for(run, shard) as pool:
        hosts = hosts or MpiHosts(pool.environment.machines)
        for group in groups:
            pending = [c for c in group.changes if state_of(run, c).is_pending_in(run)]
            if not pending:
                continue
            try:
                with BuildRange(run, history, pool, pending[0]) as builds:
                    seconds = plan.budget - seconds_of_searches(run, everything)
                    CulpritSearch(run, builds, hosts, group.changes, seconds).run()
            except (NotRebuilt, StepFailed) as error:
                cause = pool.scrub(str(error))
                check_cause(cause, pool.folder)
                log.warning("bisect: %s", cause)
                for change in pending:
                    if state_of(run, change).is_pending_in(run):
                        record_break(run, change, cause)
