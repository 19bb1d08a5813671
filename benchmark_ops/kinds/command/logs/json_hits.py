"""Finds a key's values in the JSON objects of a command's output."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from benchmark_ops.kinds.command.logs.hits import WHOLE, Hits, NoValue
from benchmark_ops.kinds.command.logs.numbers import Refusal, quoted

LONGEST_OBJECT = 32 << 20  # an object is decoded whole, into some ten times its size
_FIRST_WINDOW = 1024  # an error costs time in proportion to the text that the decoder was given
_LONGEST_WORD = len("-Infinity")  # text that is cut inside a word has its error at the word's start

# Numbers stay text, so that they are judged like any other hit.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_OPENING = re.compile(r'\{\s*(?:["}]|\Z)')
_UNINDENTED_LINE = re.compile(r"\n(?=\S)|\Z")
_INDEX = re.compile(r"-?[0-9]{1,18}")


def as_hit(value: Any) -> str:
    """Return a decoded value as a hit's text."""
    if isinstance(value, list | dict):
        return "a list or object"
    return value if isinstance(value, str) else json.dumps(value)


class _Invalid(Exception):
    def __init__(self, place: int, is_unfinished: bool) -> None:
        self.place, self.is_unfinished = place, is_unfinished


class JsonHits(Hits):
    """Its parts are the places of the key: an object's top level, or the records of some list."""

    def __init__(self, key: str) -> None:
        self._key = key
        names = [name for name in key.split(".") if name != "*"] or [""]
        self._mentions = (f'"{key}"', f'"{names[0]}"', f'"{names[-1]}":')
        self._waiting: list[str] = []  # an unfinished object's text
        self._next_try = 0  # the length at which to decode it again
        self._has_seen_invalid = False
        self.when_none = f"no JSON object in the output has the key {key}"

    def find(self, text: str, is_last: bool) -> dict[str, list[str]]:
        self._waiting.append(text)
        if not is_last and sum(map(len, self._waiting)) < self._next_try:
            return {}
        text = "".join(self._waiting)
        self._waiting, self._next_try = [], 0
        hits = defaultdict(list)
        try:
            for part, hit in self._hits_in(text, is_last):
                hits[part].append(hit)
        except RecursionError:
            raise NoValue("a JSON object in the output is nested too deeply") from None
        return hits

    def names(self, name: str, parts: list[str]) -> dict[str, str]:
        if WHOLE in parts:
            return {WHOLE: name}
        if len(parts) > 1:
            first, second = (quoted(f"{part}{self._key}") for part in parts[:2])
            raise NoValue(f"several lists have the key: choose one, such as {first} or {second}")
        return {parts[0]: name}

    def _hits_in(self, text: str, is_last: bool) -> Iterator[tuple[str, str]]:
        done = 0
        while opening := _OPENING.search(text, done):
            start = opening.start()
            yield from self._refusals(text[done:start])
            try:
                found, done = _object_at(text, start)
            except _Invalid as error:
                if error.is_unfinished and not is_last:
                    self._wait_for_more(text[start:])
                    return
                self._has_seen_invalid = True
                next_line = _UNINDENTED_LINE.search(text, max(start, error.place - 1))
                done = next_line.end() if next_line else len(text)
                yield from self._refusals(text[start:done])
            else:
                yield from _hits_of(found, self._key)
        yield from self._refusals(text[done:])

    def _wait_for_more(self, text: str) -> None:
        if len(text) > LONGEST_OBJECT:
            limit = f"the limit of {LONGEST_OBJECT:,} characters"
            raise NoValue(f"a JSON object is past {limit}: print its records one to a line")
        self._waiting = [text]
        self._next_try = min(2 * len(text), LONGEST_OBJECT)

    def _refusals(self, text: str) -> Iterator[tuple[str, str]]:
        """Refuse text outside the valid objects that may be what is left of one with the key."""
        if self._has_seen_invalid and any(mention in text for mention in self._mentions):
            yield WHOLE, Refusal(f"the key is in invalid JSON: {quoted(text.strip())}")


def _object_at(text: str, start: int) -> tuple[Any, int]:
    """Return the object that starts there, and its end. Raise `_Invalid` if there is none."""
    size = _FIRST_WINDOW
    while True:
        window = text[start : start + size]
        try:
            found, length = DECODER.raw_decode(window)
        except RecursionError:
            raise _Invalid(start, is_unfinished=False) from None
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or error.pos > len(window) - _LONGEST_WORD
            if not is_cut or start + size >= len(text):
                raise _Invalid(start + error.pos, is_cut) from None
            size *= 8
        else:
            return found, start + length


def _hits_of(record: dict[str, Any], key: str, place: str = WHOLE) -> Iterator[tuple[str, str]]:
    """Yield the record's own values for the key, or else those of the records in its lists."""
    values = _values_at(record, key)
    for value in values:
        yield place, as_hit(value)
    if not values:
        for inner_place, inner in _records_in(record, place):
            yield from _hits_of(inner, key, inner_place)


def _records_in(value: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if not isinstance(item, str):
                yield from _records_in(item, f"{place}{name}.")
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                yield f"{place}*.", item
            elif isinstance(item, list):
                yield from _records_in(item, f"{place}*.")


def _values_at(value: Any, path: str) -> list[Any]:
    """Return the values that a path leads to. A key may itself have dots."""
    if found := _children(value, path):
        return found
    dot = path.find(".")
    while dot >= 0:
        for child in _children(value, path[:dot]):
            found += _values_at(child, path[dot + 1 :])
        if found:
            break
        dot = path.find(".", dot + 1)
    return found


def _children(value: Any, step: str) -> list[Any]:
    if isinstance(value, dict):
        if step in value:
            return [value[step]]
        if step == "*":
            return list(value.values())
    elif isinstance(value, list):
        if step == "*":
            return list(value)
        if _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            return [value[int(step)]]
    return []
