"""Folders that are built once and shared, such as environments and data sets."""

import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from benchmark_ops.disk.space import check_room

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_NOTICES = 10


@contextmanager
def locked(file: Path, waiting_for: str) -> Iterator[None]:
    """Hold a lock on `file`. The system frees it when its holder dies, so none is ever stale."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(file)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=_SECONDS_BETWEEN_NOTICES)
        except filelock.Timeout:
            log.info("waiting for %s", waiting_for)
    try:
        yield
    finally:
        lock.release()


def build_once(folder: Path, build: Callable[[Path], None], may_move: bool = True) -> None:
    """Make `folder` appear whole or not at all, whoever else builds it and whenever we die.

    What may not move, since its own path is written into it, stays where it is behind a link.
    """
    if folder.exists():
        return
    with locked(folder.with_name(f".{folder.name}.lock"), f"another run to build {folder}"):
        if folder.exists():
            return
        for abandoned in folder.parent.glob(f".{folder.name}.draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time: a killed builder's helpers may still be writing to the last one.
        draft = folder.with_name(f".{folder.name}.draft-{uuid.uuid4().hex}")
        draft.mkdir()
        try:
            build(draft)
            os.sync()  # or the write-back of all these files would disturb the first trials
            if may_move:
                draft.rename(folder)
            else:
                folder.unlink(missing_ok=True)  # a link whose target was deleted
                folder.symlink_to(draft.name)
        except Exception:
            check_room(folder.parent)  # now, while the draft still takes its room
            raise
        finally:
            if folder.resolve() != draft.resolve():
                shutil.rmtree(draft, ignore_errors=True)
