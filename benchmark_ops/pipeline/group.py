"""Groups the regressions whose culprits are to be found: tonight's, and those left from before."""

from collections import defaultdict

from benchmark_ops.measurement.paired_comparison import PAIRS_TO_TRUST_A_SPREAD
from benchmark_ops.records import Change, Result
from benchmark_ops.regressions.culprits.searches import (
    SearchGroup,
    SearchPlan,
    SearchState,
    can_be_searched,
    search_plans,
    search_states,
    state_of,
)
from benchmark_ops.regressions.findings import changes_of
from benchmark_ops.regressions.screening.budget import seconds_for_culprits
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import needs_of


def group(run: Run) -> None:
    if run.suite.culprit_budget == 0:
        return
    own, earlier = changes_of(run)
    plans = search_plans(run)
    planned = {change.id for change in plans.latest.changes} if plans.latest else set()
    begun = [change for change in earlier if change.search]
    wanted = [*filter(can_be_searched, own), *begun]
    pending = {change.id for change in wanted if not (change.search and change.search.is_finished)}
    if pending <= planned:
        return
    groups = [group for group in _groups(run, wanted) if pending & {c.id for c in group.changes}]
    for change in filter(can_be_searched, own):
        states = search_states(run, change)
        if states.is_pending:
            states.add(SearchState())
    if groups:
        shards = {group.shard for group in groups}
        budget = seconds_for_culprits(run.draft(), run.suite) / len(shards)
        plans.add(SearchPlan(groups=tuple(groups), budget=budget))


def _groups(run: Run, changes: list[Change]) -> list[SearchGroup]:
    """A case that did not run tonight waits for a night on which it does."""
    results = {result.id: result for result in run.draft().results if result.status == "ok"}
    shard_of = run.plan.shard_of_cases()
    alike = defaultdict(list)
    runnable = [change for change in changes if change.case_id in results]
    for change in sorted(runnable, key=lambda change: _cost_of(change, results[change.case_id])):
        result = results[change.case_id]
        pod = run.suite.benchmark_of(result).model_dump_json(include={"resources", "pod"})
        hosts = run.plan.shards[shard_of[result.id]].hosts
        needs = pod, any(needs_of(run.suite, result)), hosts
        alike[change.environment, change.last_good_run, change.found_in, needs].append(change)
    return [
        SearchGroup(shard=shard_of[changes[0].case_id], changes=tuple(changes))
        for changes in alike.values()
    ]


def _cost_of(change: Change, result: Result) -> float:
    """Return about how long it takes to tell a bad build from a good one by this change."""
    noise = 0.0
    if change.ratio and change.low is not None and change.high is not None:
        noise = (change.high - change.low) / abs(change.ratio - 1)
    return max(len(change.pairs) * noise**2, PAIRS_TO_TRUST_A_SPREAD) * result.seconds_per_trial


def shards_to_bisect(run: Run) -> list[int]:
    plan = search_plans(run).latest
    return list(dict.fromkeys(group.shard for group in plan.groups)) if plan else []


def groups_in(run: Run, shard: int) -> list[SearchGroup]:
    plan = search_plans(run).latest
    return [group for group in plan.groups if group.shard == shard] if plan else []


def pending_searches(run: Run, shard: int) -> list[Change]:
    changes = [change for group in groups_in(run, shard) for change in group.changes]
    return [change for change in changes if state_of(run, change).is_pending_in(run)]
