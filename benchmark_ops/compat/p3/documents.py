"""Reads P3's files: JSON or YAML, either of them compressed, or standard input."""

import json
from pathlib import Path
from typing import Any

from benchmark_ops.compat.documents import NotJson, parse_json, read_bytes
from benchmark_ops.errors import BadInput
from benchmark_ops.schema.yaml_file import MAX_DEPTH, YamlFile

LARGEST_MIB = 16


def name_of(source: str) -> str:
    return "standard input" if source == "-" else source


def read_document(source: str) -> Any:
    name = name_of(source)
    content = read_bytes(None if source == "-" else Path(source), LARGEST_MIB)
    if name.lower().removesuffix(".bz2").endswith((".yaml", ".yml")):
        return YamlFile(Path(name), content).data
    try:
        document = parse_json(content, name, MAX_DEPTH)
        json.dumps(document, ensure_ascii=False).encode()  # JSON can spell half a character
    except NotJson:
        if source != "-":
            raise
        return YamlFile(Path(name), content).data  # there, P3 takes either
    except UnicodeEncodeError as error:
        raise BadInput(f"{name}: not UTF-8 text ({error})") from None
    return document
