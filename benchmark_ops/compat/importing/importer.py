"""Reads every file, and only then writes: summaries first, and the tables from them."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.compat.importing.entries import Entry, Given, date_of, entries_of
from benchmark_ops.compat.importing.files import files_in, read
from benchmark_ops.compat.importing.history import ImportedRuns
from benchmark_ops.compat.registry import importers
from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline.publish import publish
from benchmark_ops.records import Summary
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.store import Store, mark_format
from benchmark_ops.storage.warehouse import Warehouse

_MOST_FAULTS = 10


class Outcome(NamedTuple):
    found: list[Entry]
    added: list[Entry]
    runs: int  # new or revised
    ignored: list[Path]


def import_files(paths: list[Path], given: Given, store: Store, warehouse: Warehouse) -> Outcome:
    found, ignored = _read_all(paths, given)
    by_suite: dict[str, list[Entry]] = defaultdict(list)
    for entry in found:
        by_suite[entry.suite].append(entry)
    added: list[Entry] = []
    # If another import wrote a revision first, this one starts again from what is there.
    while True:
        adding: list[Entry] = []
        summaries: list[tuple[Summary, bool]] = []
        for suite, entries in by_suite.items():
            history = ImportedRuns(store, suite)
            adding += history.add(entries)
            summaries += history.summaries()
        added = added or adding
        if all(_write(store, summary) for summary, is_new in summaries if is_new):
            break
    published = warehouse.publications()
    for summary, _ in summaries:  # old ones too, in case an earlier import was cut short
        if publication_id(summary) not in published:
            publish(store, summary, warehouse)
    return Outcome(found, added, sum(is_new for _, is_new in summaries), ignored)


def _write(store: Store, summary: Summary) -> bool:
    mark_format(store)
    key = f"summaries/{summary.suite}/{summary.run_id}/{summary.revision:06}.json"
    return store.create(key, summary.model_dump_json().encode())


def _read_all(paths: list[Path], given: Given) -> tuple[list[Entry], list[Path]]:
    date_of(given.date, Path())
    entries: list[Entry] = []
    ignored: list[Path] = []
    faults: dict[str, None] = {}
    for file, is_named in files_in(paths):
        try:
            results = read(file)
            if results is not None:
                entries += entries_of(file, results, given)
            elif is_named:
                raise BadInput(f"{file}: this is no result file of {_tool_titles()}")
            else:
                ignored.append(file)
        except BadInput as fault:
            faults[str(fault)] = None
            if len(faults) == _MOST_FAULTS:
                break
    if faults:
        raise BadInput("\n".join([*faults, "Nothing was imported."]))
    if not entries:
        raise BadInput(f"{', '.join(map(str, paths[:3]))}: found no results of {_tool_titles()}")
    return entries, ignored


def _tool_titles() -> str:
    *others, last = (importer.title for importer in importers())
    return f"{', '.join(others)} or {last}"
