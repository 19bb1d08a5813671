"""Tells a full disk from a fault of the benchmark, which alone may be stored as its result.

It goes by error numbers, since the words for them depend on the locale.
"""

import errno
import re
import tempfile
from pathlib import Path

from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.errors import Unavailable

_FULL_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT)
# How Python, and Rust programs such as uv, print an error's number in any locale.
_PRINTED_ERROR = re.compile(r"(?:\[Errno|\(os error) ([0-9]{1,4})[])]")
_LEAST_BYTES = 1 << 20  # a write that fails can leave a few blocks free


def is_disk_full(error: BaseException | None) -> bool:
    """Return whether the error, or one that led to it, has the number of a full disk."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _FULL_DISK_ERRORS:
            return True
        error = error.__context__
    return False


def check_cause(cause: str, suite_folder: Path) -> None:
    """Raise `Unavailable` if a failure that is about to be stored may come from a full disk."""
    # A build that ran out of room has given that room back by now. What a benchmark prints does
    # not count, or one that fills a disk of its own would stop every run.
    if cause.startswith("environment ") and _quotes_full_disk(cause):
        raise Unavailable(cause)
    check_room(_temporary_folder(), cache_folder(), suite_folder)


def check_room(*folders: Path) -> None:
    """Raise `Unavailable` if a folder is full, since a program that failed there may not say so.

    It tries a write: a disk's free blocks show neither a quota nor a lack of inodes.
    """
    for folder in folders:
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(bytes(_LEAST_BYTES))
        except OSError as error:
            if error.errno in _FULL_DISK_ERRORS:
                raise Unavailable(error.errno, error.strerror, str(folder)) from None


def _quotes_full_disk(text: str) -> bool:
    return any(int(number) in _FULL_DISK_ERRORS for number in _PRINTED_ERROR.findall(text))


def _temporary_folder() -> Path:
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError as error:  # no candidate took a write
        raise Unavailable(error.strerror) from None
