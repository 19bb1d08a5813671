"""How logs write numbers, and how a hit becomes one."""

import math
from typing import NamedTuple

import regex

from benchmark_ops.kinds.command.logs.printed_units import MULTIPLIER, read_unit
from benchmark_ops.redaction import shortened

MINUS = "\N{MINUS SIGN}"
# Unlike a comma or a plain space, these part thousands and never two numbers.
GROUP_MARKS = "_'\N{RIGHT SINGLE QUOTATION MARK}\xa0\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}"
# There is no sign in epoch-3, 10%-20% or +/-0.5.
SIGN = rf"(?<![\w)\]%+-]|\+/)[-+{MINUS}]"
EXPONENT = rf"[eE][-+{MINUS}]?\d++"
NOT_FINITE = r"\b(?i:nan|inf(?:inity)?)\b"

_QUOTED_LENGTH = 80
_GROUPED = regex.compile(rf"[-+]?\d{{1,3}}(?:[{GROUP_MARKS}]\d{{3}})+(?:\.\d*)?")
# With only one comma and no point, 1,900 may as well be 1.9.
_GROUPED_BY_COMMAS = regex.compile(
    r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})(?:[eE][-+]?\d+)?"
)
_UNIT = regex.compile(
    rf"\s*(?:{MULTIPLIER}(?: (?=\p{{L}}))?\p{{L}}*+|\p{{L}}++|%)(?:(?: ?/ ?| per )\p{{L}}++)*"
)


def number_pattern(joints: str = ".,:") -> str:
    """Return a pattern for a number, with all the digits that `joints` tie to it."""
    ties = [rf"[{GROUP_MARKS}](?=\d{{3}}(?!\d))"]
    ties += [regex.escape(joint) for joint in joints if joint != ":"]
    if ":" in joints:
        ties.append(r":(?=[0-5]\d(?!\d))")  # a clock's minutes or seconds
    digits = rf"(?:\d++|(?<![\w.])\.\d++)(?:(?:{'|'.join(ties)})\d++)*+"
    end_of_name = r"(?<=\p{L})\d++(?=[,:])"  # as in resnet50,125.0 or p99:45
    return rf"(?:{end_of_name}|(?:{SIGN})?{digits}(?:\.?{EXPONENT})?+)"


_ANY_NUMBER = regex.compile(rf"{number_pattern()}|{NOT_FINITE}")


class Refusal(str):
    """Stands in for a hit that cannot be trusted. Its text says why."""

    __slots__ = ()


class Quantity(NamedTuple):
    number: float  # NaN if there is none
    unit: str | None = None


def quoted(text: str) -> str:
    """Return the start of some output, for a message."""
    return repr(shortened(text, _QUOTED_LENGTH))


def number_in(text: str) -> float:
    """Return the number that is the whole text but for closing punctuation, or else NaN."""
    text = text.strip().rstrip(".,;").replace(MINUS, "-")
    if _GROUPED.fullmatch(text) or _GROUPED_BY_COMMAS.fullmatch(text):
        text = regex.sub(f"[,{GROUP_MARKS}]", "", text)
    try:
        return float(text)
    except ValueError:
        return math.nan


def quantity_amid(text: str) -> Quantity:
    """Return the only number in the text, with the unit or other word that follows it."""
    found = _ANY_NUMBER.search(text)
    if not found or _ANY_NUMBER.search(text, found.end()):
        return Quantity(math.nan)
    number = number_in(found[0])
    unit = _UNIT.match(text, found.end())
    if not unit:
        return Quantity(number)
    if unit[0] == " K":  # kelvins, or thousands
        return Quantity(math.nan)
    return Quantity(number, unit[0].strip())


def quantity_in(text: str) -> Quantity:
    """Return the number and known unit that are the whole text. The unit may be left out."""
    quantity = quantity_amid(text)
    if quantity.unit and not read_unit(quantity.unit).is_known:
        return Quantity(math.nan)
    return Quantity(number_in(text.removesuffix(quantity.unit or "")), quantity.unit)


def why_no_number(hit: str) -> str:
    """Return why a hit gave no value, and the fix if there is a usual one."""
    if isinstance(hit, Refusal):
        return str(hit)
    reason = f"it matched {quoted(hit)}, which is not a finite number"
    if regex.search(rf"\d{MULTIPLIER}", hit):
        fix = "take it into the group and set `amid_text: true`, or spell it after the group"
        return f"{reason}: to read a multiplier, {fix}"
    if regex.search(r"\d,\d", hit):
        fix = "print numbers with a decimal point and no separators, as LC_ALL=C does"
        return f"{reason}: its comma may mark decimals, thousands or a list; {fix}"
    return reason
