"""Reads YAML 1.2 into plain data that remembers its lines, within limits.

libyaml parses. The data is built from its events here, because PyYAML's own builder follows
YAML 1.1 (`no` is false, `1e-3` is text), lets a repeated key win, and expands aliases without end.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmark_ops.errors import BadInput

MAX_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 250_000  # with aliases expanded
MAX_EXPANDED_BYTES = 16 << 20

Place = Sequence[str | int]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]{1,100}|[0-9]{1,100}(\.[0-9]{0,100})?)([eE][-+]?[0-9]{1,3})?")
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_LEADING_ZERO = re.compile("0.")


def scalar(text: str) -> str | int | float | bool | None:
    """What unquoted `text` means in YAML 1.2's core schema."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


@dataclass(slots=True)
class _Node:
    data: Any
    line: int
    children: dict[str | int, "_Node"]
    values: int = 1
    size: int = 0
    depth: int = 0
    text: str = ""  # a scalar's, as it was typed


def _as_json(node: _Node) -> str:
    if isinstance(node.data, list):
        return f"[{', '.join(map(_as_json, node.children.values()))}]"
    if isinstance(node.data, dict):
        pairs = (f"{json.dumps(key)}: {_as_json(child)}" for key, child in node.children.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(node.data, int | float) and _JSON_NUMBER.fullmatch(node.text):
        return node.text
    if isinstance(node.data, int) and _LEADING_ZERO.match(node.text):
        return json.dumps(node.text)  # JSON has no such number as 007 or 0x10
    return json.dumps(node.data)


class YamlFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """With `content`, the path only names it in messages."""
        self.path = path
        if content is None:
            try:
                with path.open("rb") as file:
                    content = file.read(MAX_BYTES + 1)
            except OSError as error:
                raise BadInput(f"{path}: {error.strerror}") from None
        if len(content) > MAX_BYTES:
            raise self._error(1, f"the file is larger than the limit of {MAX_BYTES >> 20} MiB")
        self._anchors: dict[str, _Node] = {}
        self._values = self._size = 0
        try:
            self._root = self._document(yaml.parse(content, yaml.CSafeLoader))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise self._error(line, f"not UTF-8 text ({error.reason})") from None

    @property
    def data(self) -> Any:
        return self._root.data

    def line(self, place: Place) -> int:
        """The line of the value at `place`, or of the nearest one above it that exists."""
        node = self._root
        for step in place:
            node = node.children.get(step, node)
        return node.line

    def text(self, place: Place) -> str:
        """Return the value at `place` as it was typed. A list or a mapping is JSON."""
        node = self._root
        for step in place:
            node = node.children[step]
        if isinstance(node.data, list | dict):
            return _as_json(node)
        return "" if node.data is None else node.text

    def _error(self, line: int, cause: str) -> BadInput:
        return BadInput(f"{self.path}:{line}: {cause}")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> BadInput:
        cause = f"invalid YAML: {error.problem}"
        if "cannot start any token" in cause:
            cause += " (indent with spaces, not tabs; quote text that starts with @, % or `)"
        elif "mapping values are not allowed" in cause:
            cause += (
                " (check the indentation, and for no-break spaces; quote text that contains ': ')"
            )
        elif "unknown escape" in cause:
            cause += " (put a pattern in single quotes)"
        elif error.context_mark:
            cause += f", {error.context} from line {error.context_mark.line + 1}"
        return self._error(error.problem_mark.line + 1 if error.problem_mark else 1, cause)

    def _document(self, events: Iterator[Any]) -> _Node:
        documents = [
            self._node(next(events), events, 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        documents = [document for document in documents if document.data is not None]
        if not documents:
            raise self._error(1, "the file is empty")
        if len(documents) > 1:
            raise self._error(documents[1].line, "a second YAML document; a file holds only one")
        return documents[0]

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, f"*{event.anchor} has no finished &{event.anchor} above it")
            node = self._anchors[event.anchor]
            self._count(line, node.values, node.size, depth + node.depth)
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(line, "YAML tags are not supported; quote text that starts with '!'")
        if isinstance(event, yaml.ScalarEvent):
            data = event.value if event.style or event.tag else scalar(event.value)
            node = _Node(data, line, {}, size=len(event.value), text=event.value)
            self._count(line, 1, node.size, depth)
        else:
            values, size = self._values, self._size
            self._count(line, 1, 0, depth)
            node = self._collection(event, events, depth + 1)
            node.values, node.size = self._values - values, self._size - size
            node.depth = 1 + max((child.depth for child in node.children.values()), default=0)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, start: Any, events: Iterator[Any], depth: int) -> _Node:
        is_list = isinstance(start, yaml.SequenceStartEvent)
        children: dict[str | int, _Node] = {}
        for event in events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            if is_list:
                children[len(children)] = self._node(event, events, depth)
                continue
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(line, "a key must be text; quote a value that starts with '{'")
            if first := children.get(event.value):
                raise self._error(
                    line, f"duplicate key {event.value!r}, first on line {first.line}"
                )
            self._count(line, 0, len(event.value), depth)
            value = self._node(next(events), events, depth)
            children[event.value] = _Node(
                value.data, line, value.children, depth=value.depth, text=value.text
            )
        if merge := children.pop("<<", None):
            for source in merge.children.values() if isinstance(merge.data, list) else [merge]:
                if not isinstance(source.data, dict):
                    raise self._error(merge.line, "'<<' merges a mapping or a list of mappings")
                children = source.children | children
        data = {key: child.data for key, child in children.items()}
        return _Node(list(data.values()) if is_list else data, start.start_mark.line + 1, children)

    def _count(self, line: int, values: int, size: int, depth: int) -> None:
        self._values += values
        self._size += size
        if depth > MAX_DEPTH:
            raise self._error(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if self._values > MAX_VALUES or self._size > MAX_EXPANDED_BYTES:
            limit = f"{MAX_VALUES:,} values or {MAX_EXPANDED_BYTES >> 20} MiB"
            raise self._error(line, f"with aliases expanded, the file is past the limit of {limit}")
