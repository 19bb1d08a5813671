"""Makes a template's patterns read whole numbers: with their signs and exponents."""

import re

# The ways in which patterns spell an unsigned decimal, such as \d+\.\d+ or [0-9.]+.
_DIGITS = r"(?:\\d|\[(?:\\d|0-9)(?:\\?\.)?\]|\[\\?\.(?:\\d|0-9)\])[+*]"
_DECIMAL = rf"{_DIGITS}(?:{_DIGITS}|\\?\.\??{_DIGITS}|\(\?:\\\.{_DIGITS}\)\?)*(?![?+])"
_NUMBER_GROUP = re.compile(rf"(?<!\\)\((?:\?P<\w+>)?({_DECIMAL}(?:\|{_DECIMAL})*)\)")
_BARE_NUMBER = re.compile(rf"(?<!\\)({_DECIMAL})")

_SIGN = r"[-+](?<![\w-].)"  # a hyphen that follows a word is no sign
_EXPONENT = r"[eE][-+]?\d+"


def whole_numbers(pattern: str) -> str:
    """`nan` and `inf` match too, so that a diverged run fails and does not report an older hit."""

    def widened(number: re.Match[str]) -> str:
        unsigned = rf"(?:{number[1]})(?:{_EXPONENT})?|\d+{_EXPONENT}|(?i:nan|inf)\b"
        return rf"({unsigned}|{_SIGN}(?:{unsigned}))"

    if _NUMBER_GROUP.search(pattern):
        return _NUMBER_GROUP.sub(widened, pattern)
    bare = _BARE_NUMBER.findall(pattern)
    if len(bare) != 1 or "|" in pattern:
        return pattern
    has_group = re.search(r"(?<!\\)\((?!\?[^P])", pattern)
    opening = "(?:" if has_group else "("
    return _BARE_NUMBER.sub(lambda number: opening + widened(number)[1:], pattern)
