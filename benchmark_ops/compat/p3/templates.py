"""P3's `%(key)s` templates."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from benchmark_ops.errors import BadInput, suggest

MOST_FILLED = 1_000_000  # characters: far more than any command can have
# Any other % is itself, so `date +%s` needs no escape.
_FIELD = re.compile(r"%%|%\(([^()]{1,200})\)([-+ #0]{0,5}\d{0,3}(?:\.\d{1,3})?[a-zA-Z])")


class MissingKey(BadInput):
    """A config may yet supply it."""


class Field(NamedTuple):
    key: str
    format: str

    def text(self, values: Mapping[str, Any]) -> str:
        if self.key not in values:
            raise MissingKey(
                f"a template uses {self.key!r}, which neither the test nor a --config has; "
                + suggest(self.key, values)
            )
        try:
            return f"%{self.format}" % (values[self.key],)
        except (TypeError, ValueError, OverflowError) as error:
            raise BadInput(f"%({self.key}){self.format}: {error}") from None


def check_length(template: str, values: Mapping[str, Any]) -> None:
    """Before it is filled: a short template can repeat a long value."""
    length = 0
    for piece in parse(template):
        if isinstance(piece, Field) and piece.key in values:
            length += len(piece.text(values))
            if length > MOST_FILLED:
                raise BadInput(
                    f"a template fills in more than the limit of {MOST_FILLED:,} characters"
                )


def parse(template: str) -> list[str | Field]:
    pieces: list[str | Field] = []
    end = 0
    for match in _FIELD.finditer(template):
        pieces += [template[end : match.start()], Field(match[1], match[2]) if match[1] else "%"]
        end = match.end()
    return [piece for piece in [*pieces, template[end:]] if piece]


def fill(template: str, values: Mapping[str, Any]) -> str:
    check_length(template, values)
    return "".join(p if isinstance(p, str) else p.text(values) for p in parse(template))


def keys_in(template: str) -> set[str]:
    return {piece.key for piece in parse(template) if isinstance(piece, Field)}


def could_give(template: str, text: str) -> bool:
    """Return whether `text` has the template's fixed parts, in order."""
    position = 0
    if not keys_in(template):
        return text == fill(template, {})
    for piece in parse(template):
        if isinstance(piece, str):
            start = text.find(piece, position)
            if start < 0:
                return False
            position = start + len(piece)
    return True
