"""A run's record of its benchmarks' files, and the edits between two such records."""

from collections.abc import Collection
from pathlib import PurePosixPath

from benchmark_ops.records import Request
from benchmark_ops.records.runs import Snapshot
from benchmark_ops.storage.runs import Run, intact_record, intact_records

SNAPSHOT = "files.json"
OUTPUTS = "outputs"  # a folder of snapshots, each with the outputs that one case added


def snapshot_of(run: Run) -> Snapshot | None:
    """Return the files as the run found them, with all the outputs that it has learned of."""
    snapshot = intact_record(run.store, f"{run.folder}/{SNAPSHOT}", Snapshot)
    if not snapshot:
        request = intact_record(run.store, f"{run.folder}/request.json", Request)
        if not request or not request.code:
            return None
        snapshot = Snapshot(code=request.code, is_partial=True)
    outputs = set(snapshot.outputs)
    keys = run.store.keys(f"{run.folder}/{OUTPUTS}")
    for _, addition in intact_records(run.store, keys, Snapshot):
        outputs.update(addition.outputs)
    return snapshot.model_copy(update={"outputs": frozenset(outputs)})


def edited_files(before: Snapshot, after: Snapshot, used: Collection[str] | None) -> list[str]:
    """Return the files that were changed, and the code that was added or removed. Code is first.

    `used` holds the files and folders that trials take from the suite's folder, unless that is all.
    """
    old, new = before.digests, after.digests
    edited = {path for path in old.keys() & new.keys() if old[path] != new[path]}
    if not before.is_partial and not after.is_partial:
        edited |= (before.code.keys() - new.keys()) | (after.code.keys() - old.keys())
    edited -= before.outputs | after.outputs
    return sorted(those_among(edited, used), key=lambda path: (path in before.data, path))


def used_files(earlier: Run, later: Run, environment: str) -> set[str] | None:
    """Return what either run's trials took from the suite's folder, or None if that was all."""
    old, new = earlier.pins(environment).latest, later.pins(environment).latest
    if not new or new.borrowed is None or (old and not old.commits):
        return None
    if old and old.borrowed:
        return {*old.borrowed, *new.borrowed}
    return set(new.borrowed)


def those_among(paths: Collection[str], used: Collection[str] | None) -> set[str]:
    """Return the paths that are in `used` or below it. With None, return them all."""
    if used is None:
        return set(paths)
    folders = set(map(PurePosixPath, used))
    return {path for path in paths if _is_among(PurePosixPath(path), folders)}


def _is_among(path: PurePosixPath, paths: set[PurePosixPath]) -> bool:
    return path in paths or not paths.isdisjoint(path.parents)
