"""Finds secrets in looser spellings than `password=…`: YAML, JSON, headers, flags and variables.

Ordinary output has these shapes too, as in `key: value`, so both the name and the value must fit.
"""

import re
from collections.abc import Iterator

from benchmark_ops.redaction.names import is_credential, is_path

# The patterns are matched in lower case, and start at the last word of a name.
_LINK = r"""(?P<link>\\?["']: ?|: {1,20}|(?<=api-key):| {1,20}= |=(?!=)| )(?P<quote>\\?["'])?"""
# A JSON string with its escapes, or else what lies between other quotes.
_QUOTED = r"""(?:(?<=[^\\]")(?:[^"\n\\]|\\.){4,2000}|[^"'\n]{4,2000}(?<!\\))"""
_UNQUOTED = r"""(?:[^\s;"'`\\]|\\(?![n"'])){4,2000}(?<![,)}])"""
_PLAINLY_NAMED = re.compile(
    r"(?:password|passwd|passphrase|secret|secret[_-]?key|api[_-]?key|access[_-]?key"
    r"|account[_-]?key|access[_-]?token|auth[_-]?token|api[_-]?token|hf[_-]token)"
    rf"{_LINK}(?P<value>(?(quote){_QUOTED}|{_UNQUOTED}))"
)
_VAGUELY_NAMED = re.compile(
    rf"""(?:token|key|pass|pat|pwd|auth){_LINK}(?P<value>[^\s;,&"'`)}}\\]{{6,2000}})"""
)
_LONGEST_NAME = 60
_NAME_BACKWARDS = re.compile(r"[\w-]*")

_STANDS_FOR_A_VALUE = re.compile(
    r"[$`(<\[*{|>-]|%[(s]|\\[dsw]|id=|(?:none|true|false|null)\b|[\w.]+[(\[]", re.IGNORECASE
)
_MEASUREMENT = re.compile(r"(?:\d+\.\d+(?:e[-+]?\d+)?|\d{1,5})(?:[^\W\d]{1,3}|%)?(?:/\w+)?")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*[A-Za-z])(?=.*\d).{6,}")
_SWITCH = re.compile(r"--(?:no|ask|use|with|without|skip|show|prompt)[_-]")  # these take no value
_VARIABLE = re.compile(r"[A-Z][A-Z\d_]*")
_END_OF_VALUE = re.compile(r"""[ \t]{0,20}(?:[\r\n"',}]|\\n|\Z)""")


def setting_spans(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Yield where `text` has such a secret. `lowered` is the same text in lower case."""
    for pattern, fits in ((_PLAINLY_NAMED, _fits_plain_name), (_VAGUELY_NAMED, _fits_vague_name)):
        position = 0
        while found := pattern.search(lowered, position):
            position = found.end("link")
            name = _name_before(text, found.start("link"))
            if found["link"] == " " and not _takes_a_value(name):
                continue
            start, position = found.span("value")
            value = text[start:position]
            if not _is_ordinary(name, value) and fits(name, value, found):
                yield start, position


def _name_before(text: str, end: int) -> str:
    backwards = text[max(0, end - _LONGEST_NAME) : end][::-1]
    name = _NAME_BACKWARDS.match(backwards)
    return name[0][::-1] if name else ""


def _takes_a_value(name: str) -> bool:
    return name.startswith("--") and not _SWITCH.match(name)


def _is_ordinary(name: str, value: str) -> bool:
    is_usage = value == name.lstrip("-").replace("-", "_").upper()  # --api-key API_KEY
    if is_usage or is_path(value):
        return True
    return bool(_STANDS_FOR_A_VALUE.match(value) or _MEASUREMENT.fullmatch(value))


def _fits_plain_name(name: str, value: str, found: re.Match[str]) -> bool:
    link = found["link"]
    if link == "=":  # the stricter pattern of `credentials` has it
        return False
    if found["quote"] or link == " " or _LETTERS_AND_DIGITS.match(value):
        return True
    # A word is the value in `password: swordfish`, but not in `password: must be longer`.
    is_last = _END_OF_VALUE.match(found.string, found.end("value"))
    return link.startswith(":") and name.lower() != "secret" and bool(is_last)


def _fits_vague_name(name: str, value: str, found: re.Match[str]) -> bool:
    is_variable = found["link"] == "=" and _VARIABLE.fullmatch(name)
    if is_variable or found["link"] == " ":
        is_bare_key = name.strip("-").lower() == "key"
        return not is_bare_key and is_credential(name, value)
    is_token = name.lower().endswith("token") and _LETTERS_AND_DIGITS.match(value)
    return bool(is_token) and is_credential(name, value)
