"""Lists the run's cases, and deals them into shards."""

import heapq
import logging
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from benchmark_ops.pipeline.renaming import with_kept_ids
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Plan, Shard
from benchmark_ops.schema.placement import hosts_of
from benchmark_ops.storage.parquet import recent_results
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import Selection, with_listings

log = logging.getLogger(__name__)

MOST_SHARDS = 200  # Airflow's scheduler slows down by 500 mapped tasks
LONGEST_SHARD_SECONDS = 3600
# Where cases share their trials, a lost pod loses all that are unfinished, so shards are shorter.
SHARED_SHARD_SECONDS = 600
_SHARED_CASE_GUESS = 0.5  # seconds, for such a case with no history


def plan(run: Run) -> Plan:
    if not run.exists("plan.json"):
        pins = {name: run.pins(name).latest for name in selection_of(run).suite.environments}
        selection = with_listings(selection_of(run), pins, run.request.options.only)
        selection = selection._replace(cases=with_kept_ids(run, selection.cases))
        run.write("plan.json", make_plan(run.store, selection))
    log.info("plan: cases %d, shards %d", len(run.plan.cases), len(run.plan.shards))
    return run.plan


def all_shards(run: Run) -> list[int]:
    return list(range(len(run.plan.shards)))


def make_plan(store: Store, selection: Selection) -> Plan:
    suite, cases = selection
    earlier = list(recent_results(store, suite.name, ["case_id", "seconds", "noise"]))
    seconds = _usual_seconds(earlier, cases)
    groups = _by_benchmark(selection, seconds)
    if len(groups) > MOST_SHARDS:
        groups = _by_pod(selection)
    shards = []
    for positions in groups:
        first = cases[positions[0]]
        shard = Shard(
            name=_shard_name(suite, [cases[position] for position in positions]),
            environment=first.environment,
            cases=tuple(positions),
            hosts=hosts_of(first.params),
            predicted_seconds=_total(seconds, positions),
        )
        shards.append(shard)
    return Plan(
        suite=suite.name,
        cases=tuple(cases),
        shards=tuple(shards),
        predicted_seconds=_total(seconds, range(len(cases))),
        cases_without_history=len(cases) - len(seconds),
        noise=_latest_noise(earlier, cases),
    )


def _latest_noise(earlier: list[dict[str, Any]], cases: list[Case]) -> dict[str, float]:
    noise = {row["case_id"]: row.get("noise") for row in earlier}
    return {case.id: known for case in cases if (known := noise.get(case.id)) is not None}


def _usual_seconds(earlier: list[dict[str, Any]], cases: list[Case]) -> dict[int, float]:
    """Return how long each case took in recent runs, by its position, if it has a history."""
    history = defaultdict(list)
    for row in earlier:
        if row["seconds"] is not None:
            history[row["case_id"]].append(row["seconds"])
    return {
        position: statistics.median(history[case.id])
        for position, case in enumerate(cases)
        if case.id in history
    }


def _total(seconds: dict[int, float], positions: Iterable[int]) -> float | None:
    known = [seconds[position] for position in positions if position in seconds]
    return sum(known) if known else None


def _by_benchmark(selection: Selection, seconds: dict[int, float]) -> list[list[int]]:
    """Return a shard for each benchmark in each environment, or several if it would be long."""
    suite, cases = selection
    alike = defaultdict(list)
    for position, case in enumerate(cases):
        name = suite.benchmark_of(case).shard_name(case)
        alike[case.benchmark, name, case.environment, hosts_of(case.params)].append(position)
    groups = []
    for positions in alike.values():
        if suite.benchmark_of(cases[positions[0]]).SHARES_TRIALS:
            guesses = {index: seconds.get(index) or _SHARED_CASE_GUESS for index in positions}
            groups += _deal(guesses)
        else:
            total = _total(seconds, positions) or 0
            groups += _split(positions, math.ceil(total / LONGEST_SHARD_SECONDS))
    return groups


def _by_pod(selection: Selection) -> list[list[int]]:
    """Return about `MOST_SHARDS` shards, each of cases that need the same kind of pod."""
    suite, cases = selection
    alike = defaultdict(list)
    for position, case in enumerate(cases):
        pod = suite.benchmark_of(case).model_dump_json(include={"resources", "pod"})
        alike[case.environment, hosts_of(case.params), pod].append(position)
    groups = []
    for positions in alike.values():
        groups += _split(positions, MOST_SHARDS * len(positions) // len(cases))
    return groups


def _shard_name(suite: Suite, cases: list[Case]) -> str:
    """Return a name such as `resnet +2 [torch, 4 hosts]`."""
    names = dict.fromkeys(suite.benchmark_of(case).shard_name(case) for case in cases)
    name, *others = names
    if others:
        name += f" +{len(others)}"
    where = cases[0].environment
    hosts = hosts_of(cases[0].params)
    if hosts > 1:
        where += f", {hosts} hosts"
    return f"{name} [{where}]"


def _deal(seconds: dict[int, float]) -> list[list[int]]:
    """Into shards of similar length: each case, longest first, goes to the shortest so far."""
    count = min(len(seconds), math.ceil(sum(seconds.values()) / SHARED_SHARD_SECONDS))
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
