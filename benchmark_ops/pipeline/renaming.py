"""Gives a case with `formerly` the id that it had, and so its series, changes and reference.

The store remembers each such case, so the key can later be removed, or name only the last name.
"""

import itertools
import logging
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import Case, Renaming
from benchmark_ops.schema.fields import identity
from benchmark_ops.storage.ledgers import RENAMINGS, latest_names
from benchmark_ops.storage.parquet import publications_of, read_table, table_files
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.cases import make_case, own_id

log = logging.getLogger(__name__)


def with_kept_ids(run: Run, cases: list[Case]) -> list[Case]:
    if run.request.options.pairing:  # a comparison has no history
        return cases
    holders = latest_names(run.store, run.suite_name)
    if not holders and not any(benchmark.formerly for benchmark in run.suite.benchmarks):
        return cases
    renamed = _by_own_id(holders)
    kept_ids = {case.id: renamed[case.id].id for case in cases if case.id in renamed}
    kept_ids |= _former_ids(run, cases, renamed, holders)
    taken = {*holders, *kept_ids.values()}
    for case in cases:
        # A name that was given up may come back, and must not get the other's history.
        if case.id in taken and case.id not in kept_ids:
            numbered = (f"{case.id}-{number}" for number in itertools.count(2))
            kept_ids[case.id] = next(id for id in numbered if id not in taken)
    kept = {case.id: _with_id(case, kept_ids[case.id]) for case in cases if case.id in kept_ids}
    news = tuple(case for case in kept.values() if holders.get(case.id) != case)
    if news and not run.request.options.is_ad_hoc:
        RENAMINGS.add(run.store, run.suite_name, Renaming(at=datetime.now(UTC), cases=news))
    return [kept.get(case.id, case) for case in cases]


def renamed_cases(store: Store, suite: str) -> dict[str, Case]:
    """Return each with the id that it keeps, by the id that its name and params would give it."""
    return _by_own_id(latest_names(store, suite))


def _by_own_id(holders: dict[str, Case]) -> dict[str, Case]:
    return {own_id(case): case for case in holders.values()}


def _former_ids(
    run: Run, cases: list[Case], renamed: dict[str, Case], holders: dict[str, Case]
) -> dict[str, str]:
    """Return, for each case that has a past, the id under which that was last measured."""
    choices: dict[str, list[str]] = {}  # by the case's own id
    for case in cases:
        formers = _former_cases(run.suite.benchmark_of(case), case)
        ids = [renamed.get(former.id, former).id for former in formers]
        ids = [id for id in ids if not _is_anothers(holders.get(id), case, run)]
        if ids and case.id in renamed:  # so that a `formerly` that is left in place changes nothing
            ids.append(renamed[case.id].id)
        if ids:
            choices[case.id] = ids
    found: dict[str, str] = {}
    for stored_ids in _stored_ids(run) if choices else ():
        for case_id, ids in choices.items():
            if case_id not in found and (measured := [id for id in ids if id in stored_ids]):
                found[case_id] = measured[0]
        if len(found) == len(choices):
            break
    with_past = {case.benchmark for case in cases if case.id in found or case.id in renamed}
    for name in {case.benchmark for case in cases} - with_past:
        if run.suite.benchmarks_by_name[name].formerly:
            log.warning("%s: `formerly` fits no case that this store has measured", name)
    return found


def _is_anothers(holder: Case | None, case: Case, run: Run) -> bool:
    if not holder or holder.benchmark == case.benchmark:
        return False
    return holder.benchmark in run.suite.benchmarks_by_name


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
