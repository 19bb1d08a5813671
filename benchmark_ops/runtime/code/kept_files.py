"""Keeps the versions of a suite's files in the cache, since the store must not hold secrets."""

import logging
import os
import shutil
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.runtime.code.folder_index import States, digest_of
from benchmark_ops.runtime.code.own_files import LARGEST_HASHED

log = logging.getLogger(__name__)

_MOST_BYTES_OF_A_RUN = 512 << 20  # a few seconds of copying, on a suite's first night
_MOST_BYTES = 2 << 30  # room for tonight's version and three references, if all are that large
_UNUSED_SECONDS = 30 * 24 * 3600  # so that a case that runs only now and then keeps its reference
_ABANDONED_SECONDS = 365 * 24 * 3600
_PRIVATE = 0o700  # and executable, since one content may be both a script and data


class KeptFiles:
    """One suite's files, each named by its digest and dated by its last use."""

    def __init__(self, suite_name: str) -> None:
        self._home = cache_folder() / f"kept-files-{os.getuid()}"
        self._folder = self._home / suite_name

    def keep(self, folder: Path, states: States) -> None:
        """Copy those of the folder's files that are new, and drop the ones that are long unused."""
        try:
            self._home.parent.mkdir(parents=True, exist_ok=True)
            self._home.mkdir(_PRIVATE, exist_ok=True)
            self._folder.mkdir(exist_ok=True)
            # Age counts up to the suite's last run, so that a pause loses nothing.
            last_run = self._folder.stat().st_mtime
            for path in _within_limits(states):
                self._add(folder / path, states[path].digest)
            self._drop(unused_since=last_run - _UNUSED_SECONDS)
            os.utime(self._folder)
            self._drop_abandoned_suites()
        except OSError as error:  # tonight can be measured without them
            log.warning("later runs cannot be paired with this run's files: %s", error)

    def renew(self, digests: Iterable[str]) -> None:
        """Mark these files as in use."""
        for digest in digests:
            with suppress(OSError):
                os.utime(self._folder / digest)

    def file(self, digest: str) -> Path:
        """Return where the file with this digest is, if it was kept."""
        return self._folder / digest

    def _add(self, source: Path, digest: str) -> None:
        if self.file(digest).exists():
            self.renew([digest])
            return
        draft = self._folder / f".{uuid.uuid4().hex}.draft"
        try:
            with suppress(FileNotFoundError):  # it has just gone
                shutil.copyfile(source, draft)
                draft.chmod(_PRIVATE)
                draft.replace(self.file(digest_of(draft)))  # it may just have been edited
        finally:
            draft.unlink(missing_ok=True)

    def _drop(self, unused_since: float) -> None:
        statuses = {}
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):  # another run's draft
                statuses[file] = file.stat()
        size = 0
        for file in sorted(statuses, key=lambda file: -statuses[file].st_mtime):
            size += statuses[file].st_size
            if size > _MOST_BYTES or statuses[file].st_mtime < unused_since:
                file.unlink(missing_ok=True)

    def _drop_abandoned_suites(self) -> None:
        for folder in self._home.iterdir():
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _within_limits(states: States) -> list[str]:
    """Return the paths to keep: code first, and then the smallest files."""
    paths, total = [], 0
    for path in sorted(states, key=lambda path: (not states[path].is_code, states[path].size)):
        size = states[path].size
        if size <= LARGEST_HASHED and total + size <= _MOST_BYTES_OF_A_RUN:
            paths.append(path)
            total += size
    return paths
