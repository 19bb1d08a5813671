"""Reads other tools' files within limits. Each fault is a `BadInput` that names its place."""

import ast
import bz2
import json
import re
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchmark_ops.errors import BadInput
from benchmark_ops.schema.fields import explain

M = TypeVar("M", bound=BaseModel)

_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class NotJson(BadInput):
    """It may be in another format."""


def read_bytes(file: Path | None, most_mib: int) -> bytes:
    """Return a file's content, decompressed if it ends in .bz2, or else standard input's."""
    name = file or "standard input"
    open_file = bz2.open if file and file.suffix.lower() == ".bz2" else open
    try:
        with open_file(file, "rb") if file else nullcontext(sys.stdin.buffer) as opened:
            content = opened.read((most_mib << 20) + 1)
    except (OSError, EOFError) as error:
        raise BadInput(f"{name}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > most_mib << 20:
        raise BadInput(f"{name}: it holds more than the limit of {most_mib} MiB")
    return content


def read_text(file: Path, most_mib: int) -> str:
    try:
        return read_bytes(file, most_mib).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{file}: byte {error.start} is not UTF-8; save it as UTF-8") from None


def looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def parse_json(text: str | bytes, where: str | Path, deepest: int) -> Any:
    too_deep = BadInput(f"{where}: nested deeper than the limit of {deepest} levels")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise NotJson(f"{where}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise BadInput(f"{where}: byte {error.start} is not UTF-8; save it as UTF-8") from None
    except ValueError:
        raise BadInput(f"{where}: a number has too many digits") from None
    except RecursionError:
        raise too_deep from None
    if _is_deeper(document, deepest):
        raise too_deep
    return document


def _is_deeper(document: Any, levels: int) -> bool:
    values = [document]
    for _ in range(levels + 1):
        children: list[Any] = []
        for value in values:
            if isinstance(value, dict):
                children += value.values()
            elif isinstance(value, list):
                children += value
        values = children
    return bool(values)


def as_yaml(suite: dict[str, Any]) -> str:
    """Return JSON, with escapes for the characters that YAML refuses or takes as line ends."""
    text = json.dumps(suite, ensure_ascii=False)
    if has_broken_unicode(text):
        raise BadInput("the flags, and the paths that they lead to, must be UTF-8 text")
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def has_broken_unicode(text: str) -> bool:
    """Return whether it has a surrogate, which is how Python passes on invalid bytes."""
    return bool(re.search("[\ud800-\udfff]", text))


def python_literal(text: str) -> Any:
    """Return the value that the text spells in Python, or None if it is no literal."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about backslashes, as in patterns
            return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, OverflowError, MemoryError, RecursionError):
        return None


def checked(kind: type[M], data: Any, where: str | Path) -> M:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise first_fault(error, where) from None


def first_fault(error: ValidationError, where: str | Path) -> BadInput:
    fault = explain(error)[0]
    place = ".".join(map(str, fault.place))
    return BadInput(": ".join(filter(None, [str(where), place, str(fault)])))
