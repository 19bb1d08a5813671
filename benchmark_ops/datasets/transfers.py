"""Brings remote files to a local folder, resuming where it stopped."""

import hashlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from benchmark_ops.datasets.progress import Progress
from benchmark_ops.datasets.remotes import Remote, RemoteFile
from benchmark_ops.errors import StepFailed

_CHUNK = 1 << 20
_PAUSES = (0, 1, 2, 5, 15, 30)  # seconds between tries that bring no new bytes
_CONNECTIONS = 8  # within the ten that each client keeps open
_MOST_QUEUED = 1000  # so that a million files do not each hold a future


def download(remote: Remote, files: list[RemoteFile], folder: Path) -> None:
    """Put each file that `folder` lacks there, under its own name."""
    for file in files:
        if {"..", "/"} & set(PurePosixPath(file.name).parts):
            raise StepFailed(f"the source has a file that points outside it: {file.name}")
    missing = [file for file in files if not _is_whole(folder / file.name, file)]
    with (
        Progress("downloading", sum(file.size or 0 for file in missing), "B") as progress,
        ThreadPoolExecutor(_CONNECTIONS) as pool,
    ):
        downloader = _Downloader(remote, folder, progress)
        try:
            for start in range(0, len(missing), _MOST_QUEUED):
                list(pool.map(downloader.fetch, missing[start : start + _MOST_QUEUED]))
        finally:
            downloader.stop()


def checksum(file: Path, algorithm: str) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with (
        file.open("rb") as content,
        Progress(f"checking {file.name}", file.stat().st_size, "B") as progress,
    ):
        while chunk := content.read(_CHUNK):
            digest.update(chunk)
            progress.advance(len(chunk))
    return digest.hexdigest()


def _is_whole(path: Path, file: RemoteFile) -> bool:
    return path.exists() and path.stat().st_size == file.size


class _Interrupted(Exception):
    """The remote failed while it sent a file."""


class _Downloader:
    def __init__(self, remote: Remote, folder: Path, progress: Progress) -> None:
        self._remote = remote
        self._folder = folder
        self._progress = progress
        self._stopping = threading.Event()

    def stop(self) -> None:
        """Make the fetches that are under way return. Their parts stay, to be continued."""
        self._stopping.set()

    def fetch(self, file: RemoteFile) -> None:
        path = self._folder / file.name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Named by its version, so that a part of an older file is not continued.
        version = hashlib.sha256(f"{file.size} {file.version}".encode()).hexdigest()[:8]
        part = path.with_name(f".{path.name}.{version}.part")
        with part.open("ab") as output:
            self._progress.advance(output.tell())
            is_whole = self._complete(file, output)
        if is_whole:
            part.rename(path)

    def _complete(self, file: RemoteFile, output: BinaryIO) -> bool:
        """Append the rest of the file, in as many tries as bring bytes. Return false if stopped."""
        fruitless_tries = 0
        problem = "it ended early"
        while file.size is None or output.tell() < file.size:
            offset = output.tell()
            try:
                for chunk in self._chunks(file, offset):
                    self._progress.advance(output.write(chunk))
                    if self._stopping.is_set():
                        return False
                if file.size is None:  # so a clean end is the only sign that it is whole
                    return True
            except _Interrupted as interruption:
                problem = str(interruption)
            if output.tell() > offset:
                fruitless_tries = 0
                continue
            if fruitless_tries == len(_PAUSES):
                raise StepFailed(f"{file.name} stopped after {offset:,} bytes: {problem}")
            if self._stopping.wait(_PAUSES[fruitless_tries]):
                return False
            fruitless_tries += 1
        return True

    def _chunks(self, file: RemoteFile, offset: int) -> Iterator[bytes]:
        """Read apart from writing, so that a full disk is not taken for a dropped connection."""
        try:
            yield from self._remote.read(file, offset)
        except Exception as error:  # each client has its own family of these
            raise _Interrupted(error) from error
