"""Stores the files that a runner leaves for its case."""

from collections.abc import Mapping
from pathlib import Path

from benchmark_ops.redaction import scrub
from benchmark_ops.storage.store import Store

MAX_BYTES = 32 << 20
MAX_FILES = 200


def keep_files(
    store: Store, artifacts: str, folder: Path, variables: Mapping[str, str] | None
) -> set[str]:
    """Returns notes. What a user's code wrote is limited, and loses the secrets in `variables`."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    room, left_out = MAX_BYTES, 0
    for count, (size, file) in enumerate(sorted((file.stat().st_size, file) for file in files)):
        room -= size
        if variables is not None and file.parent != folder and (room < 0 or count >= MAX_FILES):
            left_out += 1
            continue
        content = file.read_bytes()
        if variables is not None:
            text = scrub(content.decode(errors="surrogateescape"), variables)
            content = text.encode(errors="surrogateescape")
        store.create(f"{artifacts}/{file.relative_to(folder)}", content)
    limit = f"{MAX_BYTES >> 20} MiB or {MAX_FILES} files"
    note = f"{left_out} of its output files were past {limit}: `perfzero.output_dir` keeps them all"
    return {note} if left_out else set()
