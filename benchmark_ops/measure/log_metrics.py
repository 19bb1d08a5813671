"""Reads numbers from a command's output, a chunk at a time."""

import codecs
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np
import regex
from numpy.typing import NDArray

from benchmark_ops.measure.processes.output import ESCAPES, LONGEST_LINE
from benchmark_ops.suite.log_metrics import LogMetric, Reduce

CHUNK_BYTES = 4 << 20
LONGEST_MATCH = 4096  # of those that span lines, or lie in a line longer than a chunk
SEARCH_SECONDS = 10  # for one chunk, which a sound pattern searches in well under a second
_LARGEST = 1e100  # so that sums and squares stay finite

_REDUCERS: dict[Reduce, Callable[[NDArray[np.float64]], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}


def read_metrics(
    output: IO[bytes], metrics: Mapping[str, LogMetric], ranks: int = 1
) -> tuple[dict[str, float], dict[str, str]]:
    """Each metric's value, or else the reason that it has none."""
    searches = {name: _Search(metric) for name, metric in metrics.items()}
    for text, is_last in _chunks(output):
        for search in searches.values():
            search.feed(text, is_last)
    outcomes = {name: search.outcome() for name, search in searches.items()}
    return (
        {name: value for name, value in outcomes.items() if isinstance(value, float)},
        {name: reason for name, reason in outcomes.items() if isinstance(reason, str)},
    )


def _chunks(output: IO[bytes]) -> Iterator[tuple[str, bool]]:
    """Text as a terminal's reader sees it: no colour codes, and a rewritten line as a new one."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
    while data := output.read(CHUNK_BYTES) + output.readline(LONGEST_LINE):
        if b"\x1b" in data:
            data = ESCAPES.sub(b"", data)
        if b"\r" in data or b"\b" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\b", b"\n")
        yield decoder.decode(data), False
    yield decoder.decode(b"", final=True), True


class _Search:
    def __init__(self, metric: LogMetric) -> None:
        self._metric = metric
        self._pattern = regex.compile(metric.pattern or "", regex.MULTILINE)
        self._unsearched = ""
        self._parts: list[NDArray[np.float64]] = []  # a chunk's numbers, reduced if they can be
        self._count = 0
        self._problem: str | None = None
        self._given_up = False

    def feed(self, text: str, is_last: bool) -> None:
        if self._given_up:
            return
        text = self._unsearched + text
        try:
            end = len(text) if is_last else self._safe_end(text)
            hits = self._pattern.findall(text, 0, end, timeout=SEARCH_SECONDS)
        except TimeoutError:
            self._problem = "the pattern is too slow on this output: make it more specific"
            self._given_up = True
            return
        self._unsearched = text[end:]
        if self._metric.reduce in ("first", "last"):  # the other matches do not matter
            hits = hits[-1:] if self._metric.reduce == "last" else [] if self._count else hits[:1]
        if hits:
            self._take(hits)

    def outcome(self) -> float | str:
        if self._problem or not self._count:
            return self._problem or f"nothing in the output matches {self._metric.pattern}"
        values = np.concatenate(self._parts)
        if self._metric.reduce == "mean":
            return float(values.sum() / self._count)
        return float(_REDUCERS[self._metric.reduce](values))

    def _safe_end(self, text: str) -> int:
        """A place near the end of `text` that no match crosses."""
        limit = len(text) - LONGEST_MATCH
        if limit <= 0:
            return 0
        end = text.rfind("\n", 0, limit) + 1
        if limit - end > LONGEST_LINE:
            end = limit
        start = max(0, end - LONGEST_MATCH)
        for match in self._pattern.finditer(text, start, timeout=SEARCH_SECONDS):
            if match.end() > end:
                return match.end() if match.start() < end else end
        return end

    def _take(self, hits: list[str]) -> None:
        try:
            values = np.fromiter(map(float, hits), np.float64, len(hits))
            if not (np.abs(values) < _LARGEST).all():
                raise ValueError
        except ValueError:
            wrong = next(hit for hit in hits if not _is_number(hit))
            self._problem = f"the pattern matched {wrong[:80]!r}, which is not a finite number"
            self._given_up = self._metric.reduce != "last"
            return
        self._problem = None
        self._count += len(values)
        reduce = "sum" if self._metric.reduce == "mean" else self._metric.reduce
        self._parts.append(values if reduce == "median" else np.array([_REDUCERS[reduce](values)]))


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < _LARGEST
    except ValueError:
        return False
