"""Collects what trials print, in bounded memory."""

import json
import re
import time
from collections import deque
from pathlib import Path
from typing import IO

from benchmark_ops.redaction import LONGEST_FRAGMENT, after_cut, before_cut, scrub
from benchmark_ops.runtime.processes.failures import CaseFailed

LOG_BYTES = 4 << 20  # a case's log keeps its first and last halves of this
MAX_SPOOL_BYTES = 4 << 30
LONGEST_LINE = 1 << 20
_RECENT_BYTES = 4096 + 4 * LONGEST_FRAGMENT  # enough for a cause, once a cut line is dropped
_LONGEST_CAUSE = 1000
_PIECE_BYTES = 1 << 16

# Colours and cursor moves; titles and links; changes of character set.
ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*\a?|[ -/]*[0-~])")
# It follows a failed rank's own words, and says less.
_MPI_BANNER = re.compile(r"^-{74}$.*?^-{74}$", re.MULTILINE | re.DOTALL)


class Log:
    """The start and the end of everything that a case printed."""

    def __init__(self) -> None:
        self._head, self._size = bytearray(), 0
        # In pieces, since moving it all for each write would slow a command that prints much.
        self._tail = deque([bytearray()])
        self._tail_size = 0

    def write(self, data: bytes) -> None:
        self._size += len(data)
        room = LOG_BYTES // 2 - len(self._head)
        self._head += data[:room]
        rest = data[room:]
        if len(self._tail[-1]) >= _PIECE_BYTES:
            self._tail.append(bytearray())
        self._tail[-1] += rest
        self._tail_size += len(rest)
        while self._tail_size - len(self._tail[0]) >= LOG_BYTES // 2:
            self._tail_size -= len(self._tail.popleft())

    def text(self) -> str:
        """Return what was kept, without the secrets that this process knows."""
        end = b"".join(self._tail)[-LOG_BYTES // 2 :]
        dropped = self._size - len(self._head) - len(end)
        if not dropped:
            return scrub((self._head + end).decode(errors="replace"), {})
        head = before_cut(self._head.decode(errors="replace"))
        tail = after_cut(end.decode(errors="replace"))
        return f"{head}\n[about {dropped:,} bytes left out]\n{tail}"


class Transcript:
    """All that one process printed, as STEM.out and STEM.err, and how it ended, as STEM.json."""

    def __init__(self, stem: str) -> None:
        self._ending, self._began = Path(f"{stem}.json"), time.time()
        self._ending.parent.mkdir(parents=True, exist_ok=True)
        self.stdout = Path(f"{stem}.out").open("wb", buffering=0)  # noqa: SIM115
        self.stderr = Path(f"{stem}.err").open("wb", buffering=0)  # noqa: SIM115

    def close(self, exit_code: int | None, seconds: float | None) -> None:
        self.stdout.close()
        self.stderr.close()
        ending = {"began": self._began, "seconds": seconds, "exit_code": exit_code}
        self._ending.write_text(json.dumps(ending))


class Stream:
    """One of a trial's two pipes. It passes on whole lines, so the other cannot cut into a number.

    The spool is searched for metrics after the trial, so that searching never slows the command.
    """

    def __init__(self, log: Log, spool: IO[bytes] | None) -> None:
        self._log, self._spool = log, spool
        self._unfinished = b""
        self._recent = b""
        self.copy: IO[bytes] | None = None  # gets the bytes as they come

    def feed(self, data: bytes) -> None:
        if self.copy:
            _append(self.copy, data)
        self._recent = (self._recent + data[-_RECENT_BYTES:])[-_RECENT_BYTES:]
        data = self._unfinished + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r"), data.rfind(b"\b")) + 1
        if len(data) - end > LONGEST_LINE:
            end = len(data)
        self._unfinished = data[end:]
        self._write(data[:end])

    def close(self) -> None:
        if self._unfinished:
            self._write(self._unfinished + b"\n")
            self._unfinished = b""

    def last_lines(self) -> list[str]:
        text = ESCAPES.sub(b"", self._recent).decode(errors="replace")
        text = after_cut(text) if len(self._recent) == _RECENT_BYTES else scrub(text, {})
        lines = (_MPI_BANNER.sub("", text).strip() or text).splitlines()
        return [line.strip()[:_LONGEST_CAUSE] for line in lines if line.strip(" -")][-5:]

    def _write(self, data: bytes) -> None:
        self._log.write(data)
        if self._spool:
            _append(self._spool, data)


def _append(file: IO[bytes], data: bytes) -> None:
    if file.tell() + len(data) > MAX_SPOOL_BYTES:
        limit = f"{MAX_SPOOL_BYTES >> 30} GiB"
        raise CaseFailed("failed", f"one trial printed more than the limit of {limit}")
    file.write(data)
