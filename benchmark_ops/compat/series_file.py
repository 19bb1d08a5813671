"""Reads the input of `detect`: JSON Lines, each with an `id` and its `values`."""

import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.errors import BadInput
from benchmark_ops.redaction import scrub

MOST_LINE_BYTES = 16 * 2**20
MOST_SERIES_POINTS = 100_000
MOST_FILE_POINTS = 50_000_000
MOST_SERIES = 1_000_000
EXAMPLE = '{"id": "a", "values": [1.0, null, 1.1]}'

Series = dict[str | int, NDArray[np.float64]]


def read_series(file: str) -> Series:
    """Each series by its id, in the file's order, with NaN for a gap. `-` is standard input."""
    name = "standard input" if file == "-" else file
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as stream:
            return _read(stream, name)
    except OSError as error:
        raise BadInput(f"{name}: cannot read it: {error.strerror or error}") from None


def _read(stream: BinaryIO, name: str) -> Series:
    series: Series = {}
    points = 0
    for number, line in enumerate(_lines(stream), 1):
        try:
            text = _decode(line)
            if not text:
                continue
            key, values = _parse(text)
            if key in series:
                raise ValueError(f"the id {_shown(key)} is on an earlier line too")
            series[key] = values
            points += len(values)
            if points > MOST_FILE_POINTS or len(series) > MOST_SERIES:
                raise ValueError(
                    f"over {MOST_SERIES:,} series or {MOST_FILE_POINTS:,} values; split the file"
                )
        except ValueError as error:
            raise BadInput(f"{name}, line {number}: {error}") from None
    return series


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.readline(MOST_LINE_BYTES + 1), b"")


def _decode(line: bytes) -> str:
    if len(line) > MOST_LINE_BYTES:
        raise ValueError(f"longer than {MOST_LINE_BYTES // 2**20} MiB")
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; save the file as UTF-8") from None


def _parse(text: str) -> tuple[str | int, NDArray[np.float64]]:
    try:
        row = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not JSON ({error.msg}: column {error.colno}); each line must be like {EXAMPLE}"
        ) from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(row, dict):
        raise ValueError(f"not an object; each line must be like {EXAMPLE}")
    for key in ("id", "values"):
        if key not in row:
            raise ValueError(f'no "{key}"; each line must be like {EXAMPLE}')
    if type(row["id"]) not in (str, int):
        raise ValueError(f'"id" must be text or a whole number, not {_shown(row["id"])}')
    return row["id"], _numbers(row["values"])


def _numbers(values: object) -> NDArray[np.float64]:
    if not isinstance(values, list):
        raise ValueError(f'"values" must be a list, not {_shown(values)}')
    if len(values) > MOST_SERIES_POINTS:
        raise ValueError(f"{len(values):,} values; a series can have {MOST_SERIES_POINTS:,}")
    # NumPy alone would take true and "1.5" for numbers.
    allowed = {float, int, type(None)}
    if not set(map(type, values)) <= allowed:
        index = next(i for i, value in enumerate(values) if type(value) not in allowed)
        raise ValueError(f"values[{index}] must be a number or null, not {_shown(values[index])}")
    try:
        numbers = np.array(values, dtype=np.float64)
    except OverflowError:
        raise ValueError("a value is too large for a 64-bit float") from None
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(f"values[{infinite.argmax()}] is infinite; write null for a gap")
    return numbers


def _shown(value: object) -> str:
    text = scrub(json.dumps(value), {})
    return text if len(text) <= 60 else f"{text[:60]}…"
