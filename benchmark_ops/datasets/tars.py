"""Walks a tar file strictly: tarfile alone takes several kinds of damage for the end."""

import gzip
import lzma
import os
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO

from benchmark_ops.errors import StepFailed

DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)
_CHUNK = 1 << 20


def members(file: IO[bytes], start: int, end: int, where: str) -> Iterator[tarfile.TarInfo]:
    """Yield the files of the tar that lies from `start` to `end`. Errors call it `where`."""
    file.seek(start)
    try:
        with tarfile.TarFile(fileobj=file) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every one
                if not 0 <= member.size <= end - member.offset_data:
                    raise StepFailed(f"{where} is truncated, in {member.name}")
                if _points_outside(member):
                    raise StepFailed(f"{where} has a member that points outside it: {member.name}")
                if member.isfile():
                    yield member
            # tarfile takes a cut between two members, or a damaged header, for the end.
            last_block = os.pread(file.fileno(), tarfile.BLOCKSIZE, archive.offset)
            if archive.offset + tarfile.BLOCKSIZE > end or any(last_block):
                raise StepFailed(
                    f"{where} is truncated or damaged at byte {archive.offset - start:,}"
                )
    except tarfile.TarError as error:
        raise StepFailed(f"{where} is truncated or is no tar file: {error}") from None
    except (MemoryError, OverflowError, ValueError, RecursionError):  # tarfile trusts a header
        raise StepFailed(f"{where} has a damaged header") from None


def _points_outside(member: tarfile.TarInfo) -> bool:
    if member.issym() or member.islnk():
        return True
    return member.name.startswith("/") or ".." in member.name.split("/")


def check_end(archive: tarfile.TarFile) -> None:
    """Raise unless the archive ends after the last member read, and its checksum is right."""
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it is truncated or damaged")
    while archive.fileobj.read(_CHUNK):
        pass
