"""Brings remote files to a local folder, resuming where it stopped."""

import hashlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from benchmark_ops.datasets.progress import Progress
from benchmark_ops.datasets.remotes import Remote, RemoteFile
from benchmark_ops.errors import StepFailed

_CHUNK = 1 << 20
_PAUSES = (0, 1, 2, 5, 15, 30)  # between tries that bring no new bytes


def download(remote: Remote, files: list[RemoteFile], folder: Path) -> None:
    for file in files:
        if {"..", "/"} & set(PurePosixPath(file.name).parts):
            raise StepFailed(f"the source has a file that points outside it: {file.name}")
    missing = [file for file in files if not _is_whole(folder / file.name, file)]
    with (
        Progress("downloading", sum(file.size or 0 for file in missing), "B") as progress,
        ThreadPoolExecutor(8) as pool,
    ):
        stopping = threading.Event()
        try:
            for start in range(0, len(missing), 1000):  # so that a million files are not all queued
                some = missing[start : start + 1000]
                list(
                    pool.map(lambda f: _fetch(remote, f, folder / f.name, progress, stopping), some)
                )
        finally:
            stopping.set()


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


def _fetch(
    remote: Remote, file: RemoteFile, path: Path, progress: Progress, stopping: threading.Event
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Named by its version, so that a part of an older file is not continued.
    version = hashlib.sha256(f"{file.size} {file.version}".encode()).hexdigest()[:8]
    part = path.with_name(f".{path.name}.{version}.part")
    with part.open("ab") as output:
        progress.advance(output.tell())
        pauses, problem = iter(_PAUSES), None
        while file.size is None or output.tell() < file.size:
            before, chunks = output.tell(), remote.read(file, output.tell())
            while (chunk := _next(chunks)) and isinstance(chunk, bytes):
                progress.advance(output.write(chunk))
                if stopping.is_set():
                    return
            if not chunk and file.size is None:
                break
            problem = chunk or problem or "it ended early"
            if output.tell() > before:
                pauses = iter(_PAUSES)
            elif (pause := next(pauses, None)) is None:
                raise StepFailed(f"{file.name} stopped after {before:,} bytes: {problem}")
            elif stopping.wait(pause):
                return
    part.rename(path)


def _next(chunks: Iterator[bytes]) -> bytes | Exception:
    """Apart from the writing, so that a full disk is not taken for a dropped connection."""
    try:
        return next(filter(None, chunks), b"")
    except Exception as error:  # each client has its own family of these
        return error
