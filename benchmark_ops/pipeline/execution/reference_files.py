"""Finds a reference run's version of the suite's files, and tonight's to set beside it."""

import os
from collections.abc import Collection
from pathlib import Path

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.execution.suite_folder import is_packed, suite_folder
from benchmark_ops.records.runs import Snapshot
from benchmark_ops.regressions.causes.edits import (
    edited_files,
    snapshot_of,
    those_among,
    used_files,
)
from benchmark_ops.runtime.code.file_version import FileVersion
from benchmark_ops.runtime.code.folder_index import digest_of
from benchmark_ops.runtime.code.kept_files import KeptFiles
from benchmark_ops.runtime.code.own_files import LARGEST_HASHED
from benchmark_ops.storage.runs import Run


def file_versions(reference: Run, run: Run, environment: str) -> tuple[FileVersion, FileVersion]:
    """Return the reference's version and tonight's. Raise `StepFailed` if a file cannot be had."""
    before, after = snapshot_of(reference), snapshot_of(run)
    if not before or not after:
        raise StepFailed("there is no record of its files")
    folder = suite_folder(run)
    outputs = before.outputs | after.outputs
    used = used_files(reference, run, environment)
    removed = those_among(before.data.keys() - after.digests.keys() - outputs, used)
    differing = _reachable(run, {*edited_files(before, after, used), *removed})
    if before.is_partial and differing:
        raise StepFailed("an earlier version of this tool made that run, and kept no files")
    for path in differing:
        if Path(path).is_absolute():
            raise StepFailed(f"{path} has changed, and is outside the suite's folder")

    def version(side: Run, snapshot: Snapshot) -> FileVersion:
        pin = side.pins(environment).latest
        digests = snapshot.digests
        own = _reachable(run, those_among(digests.keys() - outputs, pin.borrowed if pin else None))
        contents: dict[str, Path | None] = dict.fromkeys(sorted(differing))
        for path in sorted(differing & own):
            contents[path] = _file_with(digests[path], path, side, folder)
        same = frozenset(path for path in own - differing if (folder / path).is_file())
        code = same & frozenset(snapshot.code)
        return FileVersion(contents, code, same - code, outputs)

    return version(reference, before), version(run, after)


def _reachable(run: Run, paths: Collection[str]) -> set[str]:
    """Return the paths less those that no pod gets, and second names of the folder's own files."""
    if run.request.on_cluster:
        return {path for path in paths if is_packed(path)}
    folder = os.path.realpath(suite_folder(run))
    return {
        path
        for path in paths
        if not Path(path).is_absolute() or not Path(path).resolve().is_relative_to(folder)
    }


def _file_with(digest: str, path: str, run: Run, folder: Path) -> Path:
    """Return a file that has the content which `path` had in the run."""
    candidates = [folder / path, KeptFiles(run.suite_name).file(digest)]
    if run.request.on_cluster:
        try:
            candidates.append(suite_folder(run) / path)
        except FileNotFoundError:
            raise StepFailed("the store no longer has that run's code.tar.gz") from None
    for file in candidates:
        if file.is_file() and digest_of(file) == digest:
            return file
    if (folder / path).is_file() and (folder / path).stat().st_size > LARGEST_HASHED:
        raise StepFailed(f"{path} has changed, and is too large to have been kept")
    raise StepFailed(
        f"this machine's cache lacks {path} as it was in run {run.id}: that run was on another "
        "machine or of an earlier version, the cache was cleared, or the file was past its limits"
    )
