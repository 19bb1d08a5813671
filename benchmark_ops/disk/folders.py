"""Folders that are built once and shared, such as environments and data sets."""

import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

log = logging.getLogger(__name__)


@contextmanager
def locked(file: Path, waiting_for: str) -> Iterator[None]:
    """The system frees the lock when its holder dies, so none is ever stale."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(file)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=10)
        except filelock.Timeout:
            log.info("waiting for %s", waiting_for)
    try:
        yield
    finally:
        lock.release()


def build_once(folder: Path, build: Callable[[Path], None]) -> None:
    """Makes `folder` appear whole or not at all, whoever else builds it and whenever we die."""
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
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
