"""Finds a column's cells in the CSV tables of a command's output, among its other lines."""

import csv
import re
from dataclasses import dataclass, field
from enum import Enum, auto

from benchmark_ops.kinds.command.logs.hits import WHOLE, Hits, Lines, NoValue
from benchmark_ops.kinds.command.logs.numbers import Refusal, quantity_in, quoted
from benchmark_ops.kinds.command.logs.printed_units import split_multiplier
from benchmark_ops.kinds.command.logs.stray_rows import StrayRows

_DELIMITERS = ",;\t"
_HEADING = re.compile(r"(.*?) ?(?:\[([^][]*)\]|\(([^()]*)\))")  # nvidia-smi's: power.draw [W]
_NAME = re.compile(r"(?:[^\W\d][\w./%@-]*(?: [\w./%@-]+){0,2}(?: ?[\[(].*[])])?)?")
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?[^\W\d]{1,3}(?:/\w+)?| ?%)?")
_PLACEHOLDER = re.compile(r"\[[^][]*\]|n/?a|[-+]?(?:nan|inf)|null|none|-+", re.IGNORECASE)
_SUMMARY = re.compile(r"sum|mean|average|avg|median|std", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}(?!\d))\d+,\d+(?![\d.,])")
_THOUSANDS_POINT = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}(?![\d.,])")
_ONLY_THE_TABLE = "print the table apart from other output"


class _Start(Enum):
    """What a line's first cell holds: the best sign of whether the line is a row."""

    NOTHING = auto()
    NUMBER = auto()
    STAMP = auto()  # other text that starts with a digit, such as a date
    WORD = auto()
    PHRASE = auto()

    @classmethod
    def of(cls, cell: str) -> "_Start":
        if _NUMBER.fullmatch(cell):
            return cls.NUMBER
        if not cell or _PLACEHOLDER.fullmatch(cell):
            return cls.NOTHING
        if cell[0].isdigit():
            return cls.STAMP
        if " " in cell or ":" in cell or _SUMMARY.fullmatch(cell):
            return cls.PHRASE
        return cls.WORD


_COUNTING = {_Start.NUMBER, _Start.STAMP}


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a cell is past the module's limit, so the line is split plainly
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


@dataclass
class _Table:
    delimiter: str
    is_spaced: bool  # whether the header has a space after its delimiters
    width: int
    position: int
    unit: str
    strays: StrayRows
    starts: set[_Start] = field(default_factory=set)  # of its rows so far
    last_row: list[str] = field(default_factory=list)
    other_width: int = 0  # of another table, whose rows are now passing
    doubtful_header: str = ""  # a line that may have begun another table of the same width
    has_decimal_comma: bool = False
    with_thousands_point: str = ""  # a cell such as 1.900

    def has_number_in(self, line: str) -> bool:
        cells = _cells(line, self.delimiter)
        return len(cells) == self.width and bool(_NUMBER.fullmatch(cells[self.position]))

    def hit_in(self, line: str, follows_blank: bool) -> str | None:
        """Return the line's cell, a refusal if it is a doubtful row, or None if it is no row."""
        cells = _cells(line, self.delimiter)
        start = _Start.of(cells[0])
        if len(cells) == self.other_width:
            return None
        if len(cells) != self.width:
            return self._of_another_width(line, cells, start)
        if start not in self.starts and self._is_other_text(cells):
            if self._is_header(line, cells) and follows_blank:
                self.other_width = self.width
            elif self._is_header(line, cells):
                self.doubtful_header = line
            return None
        if self.doubtful_header:
            doubt = f"the rows after {quoted(self.doubtful_header)} may be another table's"
            return Refusal(f"{doubt}: put an empty line between two tables")
        if self.strays.is_summary(cells[0], cells[self.position]):
            fix = "leave it out, or read it alone with a `pattern`"
            return Refusal(f"the row {quoted(line)} sums up the others: {fix}")
        if self._clashes(start):
            rows = f"{quoted(line)} and {quoted(self.delimiter.join(self.last_row))}"
            return Refusal(f"{rows} do not look like rows of one table: {_ONLY_THE_TABLE}")
        if message := self.strays.message_among_rows(line, cells[0]):
            return Refusal(f"{quoted(message)} looks like a message, not a row: {_ONLY_THE_TABLE}")
        self.strays.add(cells[0], cells[self.position])
        if start is not _Start.NOTHING:
            self.starts.add(start)
        self.last_row, self.other_width = cells, 0
        return self._hit(cells[self.position])

    def _is_other_text(self, cells: list[str]) -> bool:
        """Return whether a line has no data, in a table whose rows all start with a digit."""
        has_data = _count_numbers(cells) or any(map(_PLACEHOLDER.fullmatch, cells))
        return self.width > 1 and bool(self.starts) and self.starts <= _COUNTING and not has_data

    def _is_header(self, line: str, cells: list[str]) -> bool:
        if self.is_spaced != (f"{self.delimiter} " in line):
            return False
        return len(cells) > 1 and any(cells) and all(map(_NAME.fullmatch, cells))

    def _clashes(self, start: _Start) -> bool:
        """Return whether one row starts with a count, and another as a message or a mean does."""
        if not self.starts or self.position == 0:
            return False
        if start is _Start.PHRASE:
            return self.starts <= _COUNTING
        return start is _Start.NUMBER and self.starts == {_Start.PHRASE}

    def _of_another_width(self, line: str, cells: list[str], start: _Start) -> Refusal | None:
        if len(cells) == 1:
            return None
        numbers = _count_numbers(cells)
        if not numbers and all(map(_NAME.fullmatch, cells)):
            self.other_width = len(cells)
            return None
        if self.starts and start not in {*self.starts, _Start.NUMBER, _Start.NOTHING}:
            return None
        is_mostly_numbers = 2 * (numbers + cells.count("")) >= len(cells)
        has_a_rows_numbers = len(cells) > self.width and numbers >= _count_numbers(self.last_row)
        if not (numbers and (is_mostly_numbers or has_a_rows_numbers)):
            return None
        cause = f"the row {quoted(line)} has {len(cells)} cells, and its header {self.width}"
        fix = "print each row on one line, and numbers with a decimal point and no separators"
        return Refusal(f"{cause}: {fix}")

    def _hit(self, cell: str) -> str | None:
        if not cell:
            return None  # not logged on this row
        if _THOUSANDS_POINT.match(cell):
            self.with_thousands_point = cell
        elif _DECIMAL_COMMA.match(cell):
            self.has_decimal_comma = True
            cell = cell.replace(",", ".")
        if self.has_decimal_comma and self.with_thousands_point:
            doubt = f"the point in {quoted(self.with_thousands_point)} may mark thousands"
            raise NoValue(f"the column has decimal commas, so {doubt}: print no separators")
        if not self.unit or not _NUMBER.match(cell):
            return cell
        number = cell.removesuffix(self.unit).rstrip()
        is_known = quantity_in(f"1 {self.unit}").unit == self.unit
        has_multiplier = split_multiplier(self.unit)[0] != 1  # `params (M)` stays in millions
        if number[-1:].isdigit() and is_known and not has_multiplier:
            return f"{number} {self.unit}"
        return number


class ColumnHits(Hits):
    """A table starts at any line that has the column's heading as a cell."""

    def __init__(self, column: str) -> None:
        self._column = column.casefold()
        self._lines = Lines()
        self._table: _Table | None = None
        self._follows_blank = False
        self.when_none = f"no CSV table in the output has a value in a column {column}"

    def find(self, text: str, is_last: bool) -> dict[str, list[str]]:
        hits = []
        # A file's byte order mark is in mid-output if anything was printed before the file.
        for line in self._lines.of(text.replace("\ufeff", ""), is_last):
            is_blank = not line.strip()
            if not is_blank and not self._take_header(line) and self._table:
                hit = self._table.hit_in(line, self._follows_blank)
                if hit is not None:
                    hits.append(hit)
            self._follows_blank = is_blank
        return {WHOLE: hits}

    def _take_header(self, line: str) -> bool:
        if self._column not in line.casefold():
            return False
        if self._table and self._table.has_number_in(line):
            return False
        for delimiter in _DELIMITERS:
            cells = _cells(line, delimiter)
            units = self._headings_among(cells)
            if len(units) > 1:
                raise NoValue(f"the header {quoted(line)} has the column {len(units)} times")
            for position, unit in units.items():
                is_spaced = f"{delimiter} " in line
                strays = StrayRows(line, delimiter)
                self._table = _Table(delimiter, is_spaced, len(cells), position, unit, strays)
                return True
        return False

    def _headings_among(self, cells: list[str]) -> dict[int, str]:
        """Return the unit, which may be empty, at each position that has the column's heading."""
        exact, with_unit = {}, {}
        for position, cell in enumerate(cells):
            heading = _HEADING.fullmatch(cell)
            unit = ""
            if heading:
                unit = heading[2] or heading[3] or ""
            if cell.casefold() == self._column:
                exact[position] = unit
            elif heading and heading[1].casefold() == self._column:
                with_unit[position] = unit
        return exact or with_unit
