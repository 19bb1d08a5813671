"""Tells a CSV table's rows from lines with as many cells: its totals, and a log's messages."""

import math
import re
from contextlib import suppress

_TOTAL = re.compile(r"\W*(?:grand |sub-?)?totals?\W*(?:\(.*\)\W*)?", re.IGNORECASE)
# These may also name a row, as an operator `sum` does, so the value must agree.
_MAYBE_SUM = re.compile(r"\b(?:totals?|sum|all|overall)\b", re.IGNORECASE)
_MAYBE_MEAN = re.compile(r"\b(?:mean|average|avg|overall)\b", re.IGNORECASE)
_SUMMARY_LABEL = re.compile(
    r"(?:sum|mean|average|avg|median|std|min|max|overall) ?:", re.IGNORECASE
)
_ROUNDING = 1e-3  # of a printed sum or mean, relative to it
_LEVEL = r"(?:DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)"
_LOG_LINE = re.compile(rf"(?:^|[ \[]){_LEVEL}[]: ]|^(?i:\[{_LEVEL}\]|{_LEVEL}: )|^[IWEF]\d{{4}} \d")
_QUOTED = re.compile(r'"[^"]*"')


class StrayRows:
    """Follows one table, row by row."""

    def __init__(self, header: str, delimiter: str) -> None:
        self._delimiter = delimiter
        self._is_spaced = self._has_spacing(header)
        self._is_logged = bool(_LOG_LINE.search(header))  # then its rows are too
        self._rows = self._numbers = 0
        self._sum = 0.0
        self._has_labels = False  # whether a row's name has ended in a colon
        self._has_regular_row = False  # one that is spaced as the header is
        self._has_irregular_row = False
        self._irregular_phrase = ""

    def add(self, name: str, value: str) -> None:
        """Take in a row's first cell, and its cell in the column."""
        self._rows += 1
        self._has_labels |= name.endswith(":")
        with suppress(ValueError):
            self._sum += float(value)
            self._numbers += 1

    def is_summary(self, name: str, value: str) -> bool:
        """Return whether a row with that first cell and value sums up the rows before it."""
        if not self._rows:
            return False
        if _TOTAL.fullmatch(name) or (_SUMMARY_LABEL.fullmatch(name) and not self._has_labels):
            return True
        if self._numbers < 2:
            return False
        if _MAYBE_SUM.search(name) and _is_about(value, self._sum):
            return True
        return bool(_MAYBE_MEAN.search(name)) and _is_about(value, self._sum / self._numbers)

    def message_among_rows(self, line: str, name: str) -> str | None:
        """Return this line, or an earlier one, if it now shows itself to be a message."""
        if _LOG_LINE.search(name) and not self._is_logged:
            return line
        if self._has_spacing(line) == self._is_spaced:
            self._has_regular_row = True
        elif " " in name:
            self._irregular_phrase = line
        else:
            self._has_irregular_row = True  # so spacing says nothing in this table
        if self._has_regular_row and not self._has_irregular_row:
            return self._irregular_phrase or None
        return None

    def _has_spacing(self, line: str) -> bool:
        return f"{self._delimiter} " in _QUOTED.sub("q", line)


def _is_about(value: str, expected: float) -> bool:
    try:
        return math.isclose(float(value), expected, rel_tol=_ROUNDING)
    except ValueError:
        return False
