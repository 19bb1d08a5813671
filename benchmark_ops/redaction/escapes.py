"""Finds a known secret in a text, however it was escaped."""

import base64
import html
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html.entities import codepoint2name

from benchmark_ops.redaction.credentials import Span

_COLOUR = r"\x1b(?:\[[0-9;:]{0,40}[mK]|\(B)"
_COLOURS = re.compile(_COLOUR)
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9]+")
_BACKSLASH = r"(?:\\|%5[Cc]|%255[Cc])"
_BACKSLASHES_FOR_ONE = 4  # once it has been escaped twice


def spans_of(secrets: Iterable[str], text: str) -> Iterator[Span]:
    """Yield where `text` has one of `secrets`: plain, escaped up to twice, or in colours."""
    plain = _COLOURS.sub("", text)
    has_colours = len(plain) < len(text)
    for secret in secrets:
        # Most texts have no secret, and this is far quicker than a pattern.
        if _longest_word(secret) in plain:
            yield from _stretches(_pattern(secret, has_colours), text)


def in_base64(secret: str) -> set[str]:
    """Return what base64 makes of `secret` within longer data, such as a user and a password."""
    content = _as_bytes(secret)
    forms = set()
    for offset in range(3):
        # A character holds 6 bits. Those at the ends also depend on what is beside the secret.
        first = -(-8 * offset // 6)
        last = 8 * (offset + len(content)) // 6
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            forms.add(encode(bytes(offset) + content).decode()[first:last])
    return forms


def _stretches(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    """Matches may overlap, where a secret repeats itself."""
    found = pattern.search(text)
    while found:
        start, end = found.span()
        while found and found.start() <= end:
            end = max(end, found.end())
            found = pattern.search(text, found.start() + 1)
        yield start, end


@lru_cache(maxsize=100_000)
def _longest_word(secret: str) -> str:
    return str(max(_NEVER_ESCAPED.findall(secret), key=len, default=""))


@lru_cache(maxsize=10_000)
def _pattern(secret: str, has_colours: bool) -> re.Pattern[str]:
    parts = []
    for character, repeats in itertools.groupby(secret):
        count = len(list(repeats))
        if character == "\\":  # as one part, since a row of them can be divided in many ways
            parts.append(f"{_BACKSLASH}{{{count},{count * _BACKSLASHES_FOR_ONE}}}")
        else:
            parts += [_any_form(character)] * count
    between = f"(?:{_COLOUR})*" if has_colours else ""
    return re.compile(between.join(parts))


@lru_cache(maxsize=1000)
def _any_form(character: str) -> str:
    """Return a pattern for the character as it is, escaped, and escaped again in any other way."""
    if _NEVER_ESCAPED.fullmatch(character):
        return character
    once = _escaped(character)
    twice = {again for form in once for again in _escaped(form)}
    forms = sorted(once | twice, key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, forms))})"


def _escaped(text: str) -> set[str]:
    """Return `text`, and what each common kind of escaping makes of it."""
    forms = {text, html.escape(text), html.escape(text, quote=False)}
    for escape in _ESCAPES:
        forms.add(re.sub(r"[^A-Za-z0-9]", lambda found: escape(found[0]), text))  # noqa: B023
    return forms


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _each_byte(template: str, character: str) -> str:
    return "".join(template.format(byte) for byte in _as_bytes(character))


def _entity(character: str) -> str:
    name = (codepoint2name | {ord("'"): "apos"}).get(ord(character))
    return f"&{name};" if name else character


_ESCAPES = (
    # JSON, and Python's repr of text and of bytes
    lambda character: json.dumps(character)[1:-1],
    lambda character: ascii(character)[1:-1],
    lambda character: repr(_as_bytes(character))[2:-1],
    lambda character: ascii(character)[1:-1].replace("'", "\\'"),
    lambda character: f"\\u{ord(character):04x}",
    lambda character: f"\\u{ord(character):04X}",
    # URLs and forms
    lambda character: _each_byte("%{:02X}", character),
    lambda character: _each_byte("%{:02x}", character),
    lambda character: character.replace(" ", "+"),
    # Shells, patterns, SQL and CSV
    lambda character: f"\\{character}",
    lambda character: _each_byte("\\{:03o}", character),
    lambda character: character.replace("'", "'\\''"),
    lambda character: character.replace("'", "'\"'\"'"),
    lambda character: character.replace("'", "''").replace('"', '""'),
    # HTML and XML
    lambda character: f"&#{ord(character)};",
    lambda character: f"&#{ord(character):03};",
    lambda character: f"&#x{ord(character):X};",
    _entity,
)
