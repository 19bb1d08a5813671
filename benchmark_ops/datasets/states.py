"""Tells, without reading it, whether a source has changed."""

import hashlib
import itertools
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.datasets.remotes import RemoteFile

log = logging.getLogger(__name__)

_INPUTS = ("*.tar", "*.tar.gz", "*.rec", "*-of-*", "train/*", "val/*")
_IMAGES_IN_FIRST_NAME = 30_000  # 0.2.0 named a staged folder after only so many of its images
_MOST_FETCHED_BLINDLY = 256 << 20  # bytes that take only seconds to fetch in every run
_DATE_SECONDS = 1  # a server rounds a file's date down by up to this


class State(NamedTuple):
    digest: str  # changes when the source does
    changed: float | None = None  # no file has changed after this time, if that is known
    first_suffix: str = ""  # of the folder in which 0.2.0 would have staged it
    is_conclusive: bool = True  # if not, only fetching the source can tell whether it changed


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def local_state(source: Path) -> State | None:
    """Return the state of each archive, class folder and image, or None if all are gone."""
    if source.is_file():
        paths = [source, *source.parent.glob("*devkit*")]
    else:
        paths = sorted(path for pattern in _INPUTS for path in source.glob(pattern))
    images = _entries_in(paths)
    first, rest, changed = [], hashlib.sha256(), 0.0
    entries: Iterator[Path | os.DirEntry[str]] = itertools.chain(paths, images)
    for index, entry in enumerate(entries):
        if entry.name.startswith("."):
            continue
        status = entry.stat()
        changed = max(changed, status.st_ctime)
        facts = (entry.name, status.st_size, status.st_mtime_ns)
        if index < len(paths) + _IMAGES_IN_FIRST_NAME:
            first.append(facts)
        else:
            rest.update(ascii(facts).encode())
    if not first:
        return None
    first_digest = digest_of(first)
    return State(digest_of(first_digest, rest.hexdigest()), changed, f"-{first_digest[:8]}")


def _entries_in(paths: list[Path]) -> Iterator[os.DirEntry[str]]:
    for path in paths:
        if path.is_dir():
            with os.scandir(path) as entries:
                yield from sorted(entries, key=lambda entry: entry.name)


def remote_state(files: list[RemoteFile], folders: list[str]) -> State:
    """Return the state of the files, and of the folders whose names alone matter."""
    digest = digest_of(sorted((file.name, file.size, file.version) for file in files), folders)
    dates = [file.modified for file in files if file.modified is not None]
    changed = None
    if len(dates) == len(files):
        changed = max(dates) + _DATE_SECONDS
    unversioned = [file for file in files if not file.version]
    is_conclusive = not unversioned
    if sum(file.size or 0 for file in unversioned) > _MOST_FETCHED_BLINDLY:
        name = unversioned[0].name
        log.warning("the server gives %s no ETag and no date, so only its size is compared", name)
        is_conclusive = True
    return State(digest, changed, is_conclusive=is_conclusive)
