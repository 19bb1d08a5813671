"""Lists the run's cases, and deals them into shards."""

import heapq
import logging
import math
import statistics

from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Plan, Shard
from benchmark_ops.storage.parquet import recent_results
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.placement import hosts_of
from benchmark_ops.suite.selection import Selection, with_methods

log = logging.getLogger(__name__)

MOST_SHARDS = 200  # Airflow's scheduler slows down by 500 mapped tasks
LONGEST_SHARD_SECONDS = 3600
OPERATOR_SHARD_SECONDS = 600
_OPERATOR_GUESS = 0.5  # seconds, for a case with no history


def plan(run: Run) -> Plan:
    if not run.exists("plan.json"):
        pins = {name: run.pins(name).latest for name in selection_of(run).suite.environments}
        run.write("plan.json", make_plan(run.store, with_methods(selection_of(run), pins)))
    log.info("plan: cases %d, shards %d", len(run.plan.cases), len(run.plan.shards))
    return run.plan


def make_plan(store: Store, selection: Selection) -> Plan:
    suite, cases = selection
    history: dict[str, list[float]] = {}
    for row in recent_results(store, suite.name, ["case_id", "seconds"]):
        if row["seconds"] is not None:
            history.setdefault(row["case_id"], []).append(row["seconds"])
    seconds = [statistics.median(history[c.id]) if c.id in history else None for c in cases]

    def predicted(positions: list[int]) -> float | None:
        known = [value for at in positions if (value := seconds[at]) is not None]
        return sum(known) if known else None

    def method_of(case: Case) -> str:
        is_python = suite.benchmark[case.benchmark].python
        return f".{case.params['method']}" if is_python and "method" in case.params else ""

    by_benchmark: dict[object, list[int]] = {}
    for position, case in enumerate(cases):
        by_benchmark.setdefault(
            (case.benchmark, method_of(case), case.environment, hosts_of(case.params)), []
        ).append(position)
    groups = []
    for group in by_benchmark.values():
        if suite.benchmark[cases[group[0]].benchmark].operators:
            groups += _deal({at: seconds[at] or _OPERATOR_GUESS for at in group})
        else:
            groups += _split(group, math.ceil((predicted(group) or 1) / LONGEST_SHARD_SECONDS))
    if len(groups) > MOST_SHARDS:
        by_needs: dict[object, list[int]] = {}
        for position, case in enumerate(cases):
            benchmark = suite.benchmark[case.benchmark]
            needs = (
                case.environment,
                hosts_of(case.params),
                benchmark.model_dump_json(include={"resources", "pod"}),
            )
            by_needs.setdefault(needs, []).append(position)
        groups = [
            part
            for group in by_needs.values()
            for part in _split(group, MOST_SHARDS * len(group) // len(cases))
        ]

    def shard(positions: list[int]) -> Shard:
        first = cases[positions[0]]
        others = len({(cases[at].benchmark, method_of(cases[at])) for at in positions}) - 1
        more = f" +{others}" if others else ""
        on_hosts = f", {first.params['hosts']} hosts" if hosts_of(first.params) > 1 else ""
        return Shard(
            name=f"{first.benchmark}{method_of(first)}{more} [{first.environment}{on_hosts}]",
            environment=first.environment,
            cases=tuple(positions),
            hosts=hosts_of(first.params),
            predicted_seconds=predicted(positions),
        )

    return Plan(
        suite=suite.name,
        cases=tuple(cases),
        shards=tuple(map(shard, groups)),
        predicted_seconds=predicted(list(range(len(cases)))),
        cases_without_history=seconds.count(None),
    )


def _deal(seconds: dict[int, float]) -> list[list[int]]:
    """Into shards of similar length: each case, longest first, goes to the shortest so far."""
    count = min(len(seconds), math.ceil(sum(seconds.values()) / OPERATOR_SHARD_SECONDS))
    shards: list[list[int]] = [[] for _ in range(count)]
    lengths = [(0.0, number) for number in range(count)]
    for position in sorted(seconds, key=seconds.__getitem__, reverse=True):
        length, number = lengths[0]
        shards[number].append(position)
        heapq.heapreplace(lengths, (length + seconds[position], number))
    return list(map(sorted, shards))


def _split(positions: list[int], parts: int) -> list[list[int]]:
    size = math.ceil(len(positions) / max(parts, 1))
    return [positions[start : start + size] for start in range(0, len(positions), size)]
