"""Tells a full disk from a fault of the benchmark, which alone may be stored as its result."""

import os
import re
import tempfile
from pathlib import Path

from benchmark_ops.errors import Unavailable

_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|No usable temporary directory")
_LEAST_BYTES = 1 << 20


def says_no_room(error: object) -> bool:
    """By its words, since it may have come through uv, git or a worker."""
    return bool(_NO_ROOM.search(str(error)))


def check_cause(cause: object, suite_folder: Path) -> None:
    """Before a failure is stored. A build that ran out of room has given that room back by now."""
    if str(cause).startswith("environment ") and says_no_room(cause):
        raise Unavailable(str(cause))
    check_room(Path(tempfile.gettempdir()), suite_folder)


def check_room(*folders: Path) -> None:
    """For when a case has failed: on a full disk it could have said anything."""
    for folder in filter(Path.exists, folders):
        disk = os.statvfs(folder)
        # An image's layers, and file systems that do not count, show no room either.
        is_counted = disk.f_blocks and not disk.f_flag & os.ST_RDONLY
        blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
        if is_counted and blocks * disk.f_frsize < _LEAST_BYTES:
            raise Unavailable(f"{folder}: No space left on device")
