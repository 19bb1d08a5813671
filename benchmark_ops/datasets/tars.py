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


def members(file: IO[bytes], start: int, end: int, where: str) -> Iterator[tarfile.TarInfo]:
    file.seek(start)
    try:
        with tarfile.TarFile(fileobj=file) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every one
                if not 0 <= member.size <= end - member.offset_data:
                    raise StepFailed(f"{where} is truncated, in {member.name}")
                if (
                    member.name.startswith("/")
                    or ".." in member.name.split("/")
                    or member.issym()
                    or member.islnk()
                ):
                    raise StepFailed(f"{where} has a member that points outside it: {member.name}")
                if member.isfile():
                    yield member
            # tarfile takes a cut between two members, or a damaged header, for the end.
            if archive.offset + 512 > end or any(os.pread(file.fileno(), 512, archive.offset)):
                raise StepFailed(
                    f"{where} is truncated or damaged at byte {archive.offset - start:,}"
                )
    except tarfile.TarError as error:
        raise StepFailed(f"{where} is truncated or is no tar file: {error}") from None
    except (MemoryError, OverflowError, ValueError, RecursionError):  # tarfile trusts a header
        raise StepFailed(f"{where} has a damaged header") from None


def check_end(archive: tarfile.TarFile) -> None:
    """After the last member: tarfile takes a damaged header for it, and skips gzip's checksum."""
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(512) != bytes(512):
        raise tarfile.ReadError("it is truncated or damaged")
    while archive.fileobj.read(1 << 20):
        pass
