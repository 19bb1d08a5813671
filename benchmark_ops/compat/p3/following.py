"""Reads an attempt's transcripts while they grow: to show output, and to date agents' lines."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from benchmark_ops.compat.p3.privacy import shown
from benchmark_ops.report.text import printable
from benchmark_ops.runtime.processes.output import ESCAPES

_INTERVAL_SECONDS = 0.1
_CHUNK_BYTES = 1 << 20


def utc_text(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).replace(tzinfo=None).isoformat(timespec="microseconds")


class Follower:
    def __init__(self, folder: Path, is_shown: bool, passwords: Mapping[str, str]) -> None:
        self._folder, self._shown, self._passwords = folder, is_shown, passwords
        self._read: dict[str, int] = defaultdict(int)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        # For each agent's file: when it was seen to have grown, and to what size.
        self.growth: dict[str, list[tuple[str, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self) -> None:
        """Reads what is left."""
        self._ended.set()
        self._thread.join()

    def _follow(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._ended.wait(_INTERVAL_SECONDS)
            for file in self._folder.glob("monitor-*"):
                if (size := file.stat().st_size) > self._read[file.name]:
                    self._read[file.name] = size
                    self.growth[file.name].append((utc_text(), size))
            for name in ("command.out", "command.err") if self._shown else ():
                if (self._folder / name).exists():
                    self._show(name, is_last)

    def _show(self, name: str, is_last: bool) -> None:
        stream = sys.stdout if name == "command.out" else sys.stderr
        # Whole lines, so that no password is cut in two. A closed stream must not end the thread.
        with (self._folder / name).open("rb") as file, suppress(OSError):
            end = file.seek(0, os.SEEK_END)
            while file.seek(self._read[name]) < end:
                data = file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES)
                if not is_last and len(data) < _CHUNK_BYTES:
                    data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
                    end = 0
                self._read[name] += len(data)
                data = ESCAPES.sub(b"", data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                stream.write(printable(shown(data.decode(errors="replace"), self._passwords)))
                stream.flush()
