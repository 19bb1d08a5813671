"""The rows of a table in CSV or JSON Lines, each with its line and its cells by column."""

import csv
import io
import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import DEEPEST
from benchmark_ops.compat.documents import NotJson, parse_json
from benchmark_ops.errors import BadInput

CSV_SUFFIXES = (".csv", ".tsv")
LINES_SUFFIXES = (".jsonl", ".ndjson")
_NEEDED = ("date", "benchmark", "metric", "value")
COLUMNS = (*_NEEDED, "unit", "commit", "params", "environment", "hardware", "better")
_LONGEST_PREAMBLE = 10_000  # characters, up to the end of the header
_FEWEST_KNOWN = 3  # columns; with fewer, it is a table of something else


class Rows(list[tuple[int, dict[str, Any]]]):
    """Each row's line, and those of its cells that are not empty."""


def rows_in(text: str, file: Path) -> Rows | None:
    suffixes = {suffix.lower() for suffix in file.suffixes}
    if suffixes.intersection(CSV_SUFFIXES):
        lines = _csv_lines(text, file)
    elif suffixes.intersection(LINES_SUFFIXES):
        lines = _json_lines(text, file)
    else:
        return None
    rows = Rows()
    for line, names, cells in lines:
        if not rows and not _is_header(names):
            return None
        names = [name.strip().lower() for name in names]
        rows.append((line, _by_column(names, cells, f"{file}:{line}")))
    return rows or None


def _is_header(names: list[str]) -> bool:
    return len({name.strip().lower() for name in names}.intersection(COLUMNS)) >= _FEWEST_KNOWN


def _csv_lines(text: str, file: Path) -> Iterator[tuple[int, list[str], list[Any]]]:
    start = text[:_LONGEST_PREAMBLE].splitlines()
    header = next((line for line in start if _is_header(re.split(r"\W+", line))), None)
    if header is None:
        return
    delimiter = max(",;\t", key=header.count)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    names: list[str] = []
    try:
        for cells in reader:
            if not any(cell.strip() for cell in cells):
                continue
            if names:
                yield reader.line_num, names, cells
            elif _is_header(cells):  # a spreadsheet may have a title above it
                names = cells
    except csv.Error as error:
        raise BadInput(f"{file}:{reader.line_num}: not CSV: {error}") from None


def _json_lines(text: str, file: Path) -> Iterator[tuple[int, list[str], list[Any]]]:
    for line, content in enumerate(io.StringIO(text, newline=None), 1):
        if not content.strip():
            continue
        try:
            row = parse_json(content, f"{file}:{line}", DEEPEST)
        except NotJson as fault:
            cause = str(fault).partition(": not JSON")[2]
            raise BadInput(f"{file}:{line}: not JSON{cause}") from None
        if not isinstance(row, dict):
            raise BadInput(f"{file}:{line}: each line should be a JSON object")
        yield line, list(row), list(row.values())


@lru_cache(maxsize=1000)
def _misspelled(name: str) -> str | None:
    """Return the column that was probably meant. Any other column is a label."""
    return next(iter(get_close_matches(name, COLUMNS, cutoff=0.75)), None)


def _by_column(names: list[str], cells: list[Any], where: str) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for position, cell in enumerate(cells):
        cell = cell.strip() if isinstance(cell, str) else cell
        if cell is None or cell == "":
            continue
        name = names[position] if position < len(names) else ""
        if not name:
            raise BadInput(f"{where}: cell {position + 1} has no column; quote a cell with a comma")
        if name not in COLUMNS and (meant := _misspelled(name)):
            raise BadInput(f"{where}: unknown column {name!r}; did you mean {meant!r}?")
        if name in row:
            raise BadInput(f"{where}: there are two columns {name!r}")
        row[name] = cell
    for name in _NEEDED:
        if name not in row:
            raise BadInput(f"{where}: it has no {name}")
    return row
