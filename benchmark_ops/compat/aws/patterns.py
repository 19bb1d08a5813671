"""Makes a template's patterns match every line of their kind, however its number is written."""

import re

from benchmark_ops.kinds.command.logs.numbers import EXPONENT, NOT_FINITE, SIGN

# The ways in which patterns spell an unsigned decimal, such as \d+\.\d+ or [0-9.]+.
_DIGITS = r"(?:\\d|\[(?:\\d|0-9)(?:\\?\.)?\]|\[\\?\.(?:\\d|0-9)\])[+*]"
_DECIMAL = rf"{_DIGITS}(?:{_DIGITS}|\\?\.\??{_DIGITS}|\(\?:\\\.{_DIGITS}\)\?)*(?![?+])"
_NUMBER_GROUP = re.compile(rf"(?<!\\)\((?:\?P<\w+>)?({_DECIMAL}(?:\|{_DECIMAL})*)\)")
_BARE_NUMBER = re.compile(rf"(?<!\\)({_DECIMAL})")

_WITH_COMMAS = r"\d+(?:,\d+)+(?:\.\d+)?"


def whole_numbers(pattern: str) -> str:
    """Return the pattern with its one number widened, where that is only a part of the hit.

    A number that is the whole group is left alone: the search widens that in any pattern.
    """
    bare = _BARE_NUMBER.findall(pattern)
    if _NUMBER_GROUP.search(pattern) or len(bare) != 1 or "|" in pattern:
        return pattern
    has_group = re.search(r"(?<!\\)\((?!\?[^P])", pattern)
    if not has_group:
        return _BARE_NUMBER.sub(r"(\1)", pattern)
    unsigned = rf"{_WITH_COMMAS}|{bare[0]}(?:{EXPONENT})?|\d+{EXPONENT}|{NOT_FINITE}"
    return _BARE_NUMBER.sub(lambda _: f"(?:{SIGN})?(?:{unsigned})", pattern)
