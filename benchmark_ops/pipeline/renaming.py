"""Gives a case with `formerly` the id that it had, and so its series, changes and reference.

The store remembers each such case, so the key can later be removed, or name only the last name.
"""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import Case, Renaming
from benchmark_ops.schema.fields import identity
from benchmark_ops.storage.ledgers import RENAMINGS
from benchmark_ops.storage.parquet import publications_of, read_table, table_files
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.cases import make_case, own_id

log = logging.getLogger(__name__)


def with_kept_ids(run: Run, cases: list[Case]) -> list[Case]:
    if run.request.options.pairing:  # a comparison has no history
        return cases
    renamed = renamed_cases(run.store, run.suite_name)
    if not renamed and not any(benchmark.formerly for benchmark in run.suite.benchmarks):
        return cases
    kept_ids = {case.id: renamed[case.id].id for case in cases if case.id in renamed}
    kept_ids |= _former_ids(run, [case for case in cases if case.id not in kept_ids], renamed)
    holders = {case.id: case for case in renamed.values()}
    kept_ids |= _ids_for_reused_names(run, cases, kept_ids, holders)
    kept = {case.id: _with_id(case, kept_ids[case.id]) for case in cases if case.id in kept_ids}
    news = tuple(case for case in kept.values() if holders.get(case.id) != case)
    if news and not run.request.options.is_ad_hoc:
        RENAMINGS.add(run.store, run.suite_name, Renaming(at=datetime.now(UTC), cases=news))
    return [kept.get(case.id, case) for case in cases]


def renamed_cases(store: Store, suite: str) -> dict[str, Case]:
    """Return each with the id that it keeps, by the id that its name and params would give it."""
    renamed: dict[str, Case] = {}
    for renaming in RENAMINGS.entries(store, suite).values():
        for case in renaming.cases:
            renamed.pop(own_id(case), None)  # so that the latest comes last
            renamed[own_id(case)] = case
    return renamed


def _ids_for_reused_names(
    run: Run, cases: list[Case], kept_ids: dict[str, str], holders: dict[str, Case]
) -> dict[str, str]:
    """A name that was given up may come back, for a case that must not get the other's history."""
    taken = set(kept_ids.values())
    planned = {case.benchmark for case in cases}
    unplanned = run.suite.benchmarks_by_name.keys() - planned
    taken |= {id for id, holder in holders.items() if holder.benchmark in unplanned}
    others = [case.id for case in cases if case.id not in kept_ids]
    return {id: f"{id}-again" for id in others if id in taken}


def _former_ids(run: Run, cases: list[Case], renamed: dict[str, Case]) -> dict[str, str]:
    """Return, for each case that has a past, the id under which that was last measured."""
    heirs: dict[str, str] = {}
    for case in cases:
        for former in _former_cases(run.suite.benchmark_of(case), case):
            heirs.setdefault(renamed.get(former.id, former).id, case.id)
    found: dict[str, str] = {}
    wanted = len(set(heirs.values()))
    for stored_ids in _stored_ids(run) if heirs else ():
        for former_id in stored_ids & heirs.keys():
            found.setdefault(heirs[former_id], former_id)
        if len(found) == wanted:
            break
    for benchmark in {case.benchmark for case in cases if run.suite.benchmark_of(case).formerly}:
        own = {case.id for case in cases if case.benchmark == benchmark}
        is_known = any(case.benchmark == benchmark for case in renamed.values())
        if not is_known and not own & found.keys():
            log.warning("%s: `formerly` fits no case that this store has measured", benchmark)
    return found


def _former_cases(benchmark: Benchmark, case: Case) -> Iterator[Case]:
    for former in benchmark.formerly:
        now = {key: case.params.get(key) for key in former.params}
        if identity(now) == identity(former.params):
            params = {key: value for key, value in case.params.items() if key not in former.params}
            yield make_case(former.name or case.benchmark, case.environment, params)


def _stored_ids(run: Run) -> Iterator[set[str]]:
    """Yield the case ids of each published run that is not ad hoc, the newest first."""
    for publication in reversed(publications_of(run.store, run.suite_name)):
        for file in table_files(run.store, "results", run.suite_name, [publication]).values():
            table = read_table(file, ["case_id", "ad_hoc"])
            if not table["ad_hoc"][0].as_py():
                yield set(table["case_id"].to_pylist())


def _with_id(case: Case, id: str) -> Case:
    return case.model_copy(update={"id": id})
