"""Finds JSON objects in a command's standard output."""

import json
import mmap
from pathlib import Path
from typing import Any

import regex

from benchmark_ops.kinds.command.logs.numbers import quoted
from benchmark_ops.records import LARGEST_NUMBER
from benchmark_ops.runtime.processes.output import ESCAPES

MOST_KEYS = 10_000
_SEARCH_SECONDS = 60


def objects_in_file(patterns: list[str], path: Path) -> tuple[dict[str, Any], str | None]:
    if not (patterns and path.exists() and path.stat().st_size):
        return {}, None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as output:
        return objects_in(patterns, output)


def objects_in(patterns: list[str], output: Any) -> tuple[dict[str, Any], str | None]:
    """The JSON objects at the patterns' first matches in those bytes, merged; and any problem."""
    found: dict[str, Any] = {}
    for pattern in patterns:
        # So that $ is also the end of a line that came through a terminal.
        source = regex.sub(r"(?<!\\)\$$", r"\\r?$", pattern).encode()
        try:
            match = regex.search(source, output, regex.MULTILINE, timeout=_SEARCH_SECONDS)
            if not match:
                continue
            text = ESCAPES.sub(b"", match[1 if match.groups() else 0] or b"")
            if not isinstance(printed := json.loads(text.decode(errors="replace")), dict):
                raise ValueError("it is no object")
            if len(printed) > MOST_KEYS:
                raise ValueError(f"it has more than the limit of {MOST_KEYS:,} keys")
        except (TimeoutError, MemoryError):
            limit = f"the limit of {_SEARCH_SECONDS} s, or of memory"
            return found, f"{pattern} is too slow, past {limit}: make it more specific"
        except (ValueError, RecursionError, regex.error) as error:
            return found, f"{pattern} gave no JSON object: {error}"
        found |= printed
    return found, None


def numbers_in(printed: dict[str, Any]) -> dict[str, float]:
    """The finite numbers at its top level."""
    return {
        name: float(value)
        for name, value in printed.items()
        if type(value) in (int, float) and abs(value) < LARGEST_NUMBER and name.isprintable()
    }


def not_finite_in(printed: dict[str, Any]) -> dict[str, str]:
    """Return why each other number at its top level, such as NaN, is no value."""
    return {
        name: f"it is {quoted(str(value))}, which is not a finite number"
        for name, value in printed.items()
        if type(value) in (int, float) and not abs(value) < LARGEST_NUMBER and name.isprintable()
    }
