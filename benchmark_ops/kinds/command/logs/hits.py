"""Finds a metric's hits in a command's output, as text, a chunk at a time."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import IO

from benchmark_ops.kinds.command.logs.patterns import CONTEXT, NumberPattern
from benchmark_ops.records import Direction
from benchmark_ops.runtime.processes.output import ESCAPES, LONGEST_LINE

CHUNK_BYTES = 1 << 20
LONGEST_MATCH = 4096  # of those that span lines, or lie in a line longer than a chunk
SEARCH_SECONDS = 10  # for one chunk, which a sound pattern searches in well under a second
WHOLE = ""  # the part that a metric's hits belong to, unless it has several


class NoValue(Exception):
    """Why a metric has no value."""


def chunks(output: IO[bytes]) -> Iterator[tuple[str, bool]]:
    """Text as a terminal's reader sees it: no colour codes, and a rewritten line as a new one."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
    while data := output.read(CHUNK_BYTES) + output.readline(LONGEST_LINE):
        if b"\x1b" in data:
            data = ESCAPES.sub(b"", data)
        if b"\r" in data or b"\b" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\b", b"\n")
        yield decoder.decode(data), False
    yield decoder.decode(b"", final=True), True


class Hits(ABC):
    """One search of the output."""

    when_none: str  # why there is no value, if there is no hit

    @abstractmethod
    def find(self, text: str, is_last: bool) -> dict[str, list[str]]:
        """Return the next chunk's hits, by part. Raise `NoValue` to end the search."""

    def names(self, name: str, parts: list[str]) -> dict[str, str]:
        """Return a metric's name for each of the parts found that gives one."""
        return {part: f"{name}.{part}" if part else name for part in parts}

    def directions(self, names: dict[str, str]) -> dict[str, Direction | None]:
        """Return the directions that the output decides, given each part's name."""
        return {}


class Lines:
    """Cuts chunks into whole lines. A line past the limit comes in pieces."""

    def __init__(self) -> None:
        self._unfinished = ""

    def of(self, text: str, is_last: bool) -> list[str]:
        lines = (self._unfinished + text).split("\n")
        self._unfinished = ""
        if not is_last and len(lines[-1]) <= LONGEST_LINE:
            self._unfinished = lines.pop()
        return lines


class PatternHits(Hits):
    def __init__(self, pattern: str) -> None:
        self._pattern = NumberPattern(pattern)
        self._kept = ""  # what is not yet searched, after a little of what is
        self._start = 0  # where the one ends and the other begins
        self.when_none = f"nothing in the output matches {pattern}"

    def find(self, text: str, is_last: bool) -> dict[str, list[str]]:
        text = self._kept + text
        end = len(text) if is_last else self._end_of_search(text)
        hits = None
        try:
            if is_last or self._is_a_clean_cut(text, end):
                hits = self._pattern.clear_hits(text, self._start, end, SEARCH_SECONDS)
            if hits is None:
                hits, end = self._whole_hits(text, end)
        except (TimeoutError, MemoryError):
            limit = f"the limit of {SEARCH_SECONDS} s a MiB, or of memory"
            raise NoValue(f"the pattern is too slow, past {limit}: make it more specific") from None
        self._start = min(end, CONTEXT)
        self._kept = text[end - self._start :]
        return {WHOLE: hits}

    def _end_of_search(self, text: str) -> int:
        """Return a line's start, if one is near, that leaves room for any match before it."""
        limit = max(len(text) - LONGEST_MATCH, self._start)
        line_start = max(text.rfind("\n", 0, limit) + 1, self._start)
        return limit if limit - line_start > LONGEST_LINE else line_start

    def _is_a_clean_cut(self, text: str, end: int) -> bool:
        """Return whether `end` is a line's start that no match crosses."""
        if end == self._start or text[end - 1] != "\n":
            return False
        start = max(self._start, end - LONGEST_MATCH)
        for match in self._pattern.exact.finditer(text, start, timeout=SEARCH_SECONDS):
            if match.end() > end:
                return match.start() >= end
        return True

    def _whole_hits(self, text: str, end: int) -> tuple[list[str], int]:
        """Return the hits of the matches that start before `end`, and where to go on from."""
        hits, resume, last_hit_end = [], end, 0
        pattern = self._pattern.exact
        for match in pattern.finditer(text, self._start, timeout=SEARCH_SECONDS):
            if match.start() >= end:
                break
            if 0 <= match.start(pattern.groups) < last_hit_end:
                continue  # another piece of the same number
            hit, last_hit_end = self._pattern.whole_hit(match)
            hits.append(hit)
            resume = max(end, match.end(), last_hit_end)
        return hits, resume
