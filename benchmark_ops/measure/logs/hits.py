"""Finds a metric's hits in a command's output, as text, a chunk at a time."""

import codecs
import csv
import json
from collections.abc import Iterator
from typing import IO, Any

import regex

from benchmark_ops.measure.processes.output import ESCAPES, LONGEST_LINE

CHUNK_BYTES = 1 << 20
LONGEST_MATCH = 4096  # of those that span lines, or lie in a line longer than a chunk
LONGEST_OBJECT = 256 << 10  # the same, for JSON
SEARCH_SECONDS = 10  # for one chunk, which a sound pattern searches in well under a second

_JSON_OBJECT = r'\{(?=\s*["}])(?:[^{}"]++|"(?:[^"\\\n]++|\\.)*+"|(?R))*+\}'
_HEADING = regex.compile(r"(.*?)(?: \[([^][]*)\])?")  # nvidia-smi's: power.draw [W]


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


class PatternHits:
    def __init__(self, pattern: str, longest: int | None = None) -> None:
        self._pattern = regex.compile(pattern, regex.MULTILINE)
        self._longest = longest or LONGEST_MATCH
        self._unsearched = ""
        self.when_none = f"nothing in the output matches {pattern}"

    def find(self, text: str, is_last: bool) -> list[str]:
        """Raises `TimeoutError` or `MemoryError` for a runaway pattern."""
        text = self._unsearched + text
        end = len(text) if is_last else self._safe_end(text)
        self._unsearched = text[end:]
        return self._pattern.findall(text, 0, end, timeout=SEARCH_SECONDS) if end else []

    def _safe_end(self, text: str) -> int:
        """A place near the end of `text` that no match crosses."""
        limit = len(text) - self._longest
        if limit <= 0:
            return 0
        end = text.rfind("\n", 0, limit) + 1
        if limit - end > LONGEST_LINE:
            end = limit
        start = max(0, end - self._longest)
        for match in self._pattern.finditer(text, start, timeout=SEARCH_SECONDS):
            if match.end() > end:
                return match.end() if match.start() < end else end
        return end


class JsonHits(PatternHits):
    def __init__(self, key: str) -> None:
        super().__init__(_JSON_OBJECT, LONGEST_OBJECT)
        self._key = key
        # Numbers stay text, so that they are judged like any other hit.
        self._decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
        self.when_none = f"no JSON object in the output has the key {key}"

    def find(self, text: str, is_last: bool) -> list[str]:
        return [hit for found in super().find(text, is_last) for hit in self._hits_in(found)]

    def _hits_in(self, text: str) -> list[str]:
        try:
            values = _values_at(self._decode(text), self._key)
        except (ValueError, RecursionError):
            is_ours = f'"{self._key}"' in text or f'"{self._key.split(".")[0]}"' in text
            return ["invalid JSON"] if is_ours else []
        return [value if isinstance(value, str) else _in_words(value) for value in values]


def _values_at(value: Any, path: str) -> list[Any]:
    """The value, or none. A key may itself have dots."""
    items = value if isinstance(value, dict) else {}
    if isinstance(value, list):
        items = {str(position): item for position, item in enumerate(value)}
    if path in items:
        return [items[path]]
    for key, item in items.items():
        if path.startswith(f"{key}.") and (found := _values_at(item, path[len(key) + 1 :])):
            return found
    return []


def _in_words(value: Any) -> str:
    return "a list or object" if isinstance(value, list | dict) else json.dumps(value)


class ColumnHits(PatternHits):
    """A table's rows are the lines after its header that have as many cells."""

    def __init__(self, column: str) -> None:
        super().__init__(r".+")
        self._column = column.casefold()
        self._width = self._position = 0
        self._unit = ""
        self.when_none = f"no CSV table in the output has rows and a column {column}"

    def find(self, text: str, is_last: bool) -> list[str]:
        hits = []
        for line in super().find(text, is_last):
            may_be_header = self._column in line.casefold()
            try:
                cells = next(csv.reader([line], skipinitialspace=True))
            except csv.Error:  # some other output, with a very long line
                continue
            if may_be_header and self._take_header(cells):
                continue
            if len(cells) == self._width:
                hits.append(cells[self._position].strip().removesuffix(self._unit))
        return hits

    def _take_header(self, cells: list[str]) -> bool:
        for position, cell in enumerate(cells):
            heading = _HEADING.fullmatch(cell.strip())
            if heading and self._column in (heading[0].casefold(), heading[1].casefold()):
                self._width, self._position, self._unit = len(cells), position, heading[2] or ""
                return True
        return False
