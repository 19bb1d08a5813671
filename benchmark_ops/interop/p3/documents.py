"""Reads P3's files: JSON or YAML, either of them compressed, or standard input."""

import bz2
import json
import sys
from pathlib import Path
from typing import Any

from benchmark_ops.errors import BadInput
from benchmark_ops.suite.yaml_file import MAX_DEPTH, YamlFile

MAX_BYTES = 16 << 20  # after decompression


def name_of(source: str) -> str:
    return "standard input" if source == "-" else source


def read_document(source: str) -> Any:
    name = name_of(source)
    content = _content(source)
    if len(content) > MAX_BYTES:
        raise BadInput(f"{name}: larger than the limit of {MAX_BYTES >> 20} MiB, uncompressed")
    if name.lower().removesuffix(".bz2").endswith((".yaml", ".yml")):
        return YamlFile(Path(name), content).data
    try:
        document = json.loads(content)
        _check_depth(document)
        json.dumps(document, ensure_ascii=False).encode()  # JSON can spell half a character
    except json.JSONDecodeError as error:
        if source == "-":  # where P3 takes either
            return YamlFile(Path(name), content).data
        raise BadInput(f"{name}:{error.lineno}: invalid JSON: {error.msg}") from None
    except RecursionError:
        raise BadInput(f"{name}: nested deeper than the limit of {MAX_DEPTH} levels") from None
    except UnicodeError as error:
        raise BadInput(f"{name}: not UTF-8 text ({error})") from None
    except ValueError as error:
        raise BadInput(f"{name}: invalid JSON: {error}") from None
    return document


def _content(source: str) -> bytes:
    if source == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    try:
        with (
            bz2.open(source) if source.lower().endswith(".bz2") else Path(source).open("rb") as file
        ):
            return file.read(MAX_BYTES + 1)
    except (OSError, EOFError) as error:
        raise BadInput(f"{source}: {getattr(error, 'strerror', None) or error}") from None


def _check_depth(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        level = [
            item
            for value in level
            if isinstance(value, dict | list)
            for item in (value.values() if isinstance(value, dict) else value)
        ]
    if level:
        raise RecursionError
