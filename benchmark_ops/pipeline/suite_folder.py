"""The suite's folder: in place for a local run, and through the store for a pod."""

import hashlib
import io
import itertools
import os
import tarfile
from contextlib import suppress
from pathlib import Path

from benchmark_ops.errors import BadInput
from benchmark_ops.storage.folders import build_once
from benchmark_ops.storage.locations import cache_folder
from benchmark_ops.storage.runs import Run

MAX_BYTES = 100 << 20
MAX_FILES = 20_000
_MOST_LOOKED_AT = 1000
_SOURCES = (".py", ".sh", ".c", ".cc", ".cpp", ".cu", ".h")
_ARCHIVE = "code.tar.gz"


def pack_suite_folder(run: Run) -> None:
    """Without hidden files and the suite file itself, which is where secrets tend to be."""
    if run.exists(_ARCHIVE):
        return
    suite_file = Path(run.request.suite_file)
    content, size, count = io.BytesIO(), 0, 0
    # Links are followed, since git-sync and config maps lay out whole folders with them.
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=3, dereference=True) as archive:
        for parent, folders, names in os.walk(suite_file.parent, followlinks=True):
            folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
            count += len(folders) + len(names)
            paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
            files = [path for path in paths if path.is_file() and path != suite_file]
            size += sum(file.stat().st_size for file in files)
            if size > MAX_BYTES or count > MAX_FILES:
                raise BadInput(
                    f"{suite_file.parent} goes to each pod, and is past the limit of "
                    f"{MAX_BYTES >> 20} MiB or {MAX_FILES:,} files: give the suite its own folder"
                )
            for file in files:
                archive.add(file, str(file.relative_to(suite_file.parent)))
    run.store.create(f"{run.folder}/{_ARCHIVE}", content.getvalue())


def suite_folder(run: Run) -> Path:
    if not run.request.on_cluster:
        return Path(run.request.folder or Path(run.request.suite_file).parent)

    def unpack(draft: Path) -> None:
        content = io.BytesIO(run.store.read(f"{run.folder}/{_ARCHIVE}"))
        with tarfile.open(fileobj=content) as archive:
            archive.extractall(draft, filter="data")

    folder = cache_folder() / run.folder
    build_once(folder, unpack)
    return folder


def source_digests(folder: Path) -> dict[str, str]:
    """Of the source files nearest the top, so that a change can be traced to an edit."""
    digests: dict[str, str] = {}
    folders, seen = [folder], 0
    for parent in folders:
        with suppress(OSError):
            for path in sorted(itertools.islice(parent.iterdir(), _MOST_LOOKED_AT)):
                if (seen := seen + 1) > _MOST_LOOKED_AT:
                    return digests
                if path.name[0] == "." or path.name == "__pycache__" or not str(path).isprintable():
                    continue
                if path.is_dir() and not (path / "pyvenv.cfg").exists():
                    folders.append(path)
                elif path.suffix in _SOURCES and path.is_file() and path.stat().st_size < 1 << 20:
                    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
                    digests[str(path.relative_to(folder))] = digest
    return digests
