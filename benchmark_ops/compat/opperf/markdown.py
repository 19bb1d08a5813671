"""Reads opperf's Markdown into the shape of its JSON. Columns are matched by their headings."""

import json
import re
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import DEEPEST
from benchmark_ops.compat.documents import looks_like_json, parse_json, python_literal
from benchmark_ops.compat.opperf.result_files import NATIVE, PYTHON
from benchmark_ops.errors import BadInput
from benchmark_ops.redaction import shortened

SUFFIX = ".md"
_LONGEST_INPUTS = 10_000
# What our own command lists above its table.
_FEATURE = re.compile(r"\d+\. (version|hardware|dtype|device|run_id) : (.*)")
_OLD_VERSION = re.compile(r"\d+\. MXNet - v?(\S+)", re.IGNORECASE)


def _plain(heading: str) -> str:
    return re.sub(r"\W", "", heading.lower())


_KEYS = {_plain(heading): key for heading, key, _ in (*NATIVE, *PYTHON)}


def document_in(text: str, file: Path) -> dict[str, list[dict[str, Any]]] | None:
    """Return the entries of each operator, or None if the text has no table of operators."""
    if looks_like_json(text) and SUFFIX not in map(str.lower, file.suffixes):
        return None
    operators: dict[str, list[dict[str, Any]]] = {}
    features: dict[str, str] = {}
    headings: list[str] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if feature := _FEATURE.fullmatch(line):
            features[feature[1]] = _unescaped(feature[2])
        elif version := _OLD_VERSION.fullmatch(line):
            features["version"] = f"mxnet {version[1]}"
        elif line.startswith("#"):
            headings = []
        elif "|" in line and line.strip("|:- \t"):
            inner = line.removeprefix("|").removesuffix("|")
            cells = [_unescaped(cell) for cell in re.split(r"(?<!\\)\|", inner)]
            if {"operator", "inputs"} <= set(map(_plain, cells)):
                headings = list(map(_plain, cells))
                if not _KEYS.keys() & set(headings):
                    raise BadInput(f"{file}:{number}: no column is one of opperf's times")
            elif headings:
                if len(cells) != len(headings):
                    cause = f"this row has {len(cells)} cells, and the heading {len(headings)}"
                    raise BadInput(f"{file}:{number}: {cause}")
                row = dict(zip(headings, cells, strict=True))
                entry = _entry(row, f"{file}:{number}") | features
                operators.setdefault(row["operator"], []).append(entry)
    return operators or None


def _entry(row: dict[str, str], place: str) -> dict[str, Any]:
    entry = {"inputs": _inputs(row["inputs"], place)}
    for heading, cell in row.items():
        if heading in _KEYS and cell.strip("-"):
            try:
                entry[f"{_KEYS[heading]}_{row['operator']}"] = float(cell)
            except ValueError:
                raise BadInput(
                    f"{place}: {shortened(cell, 50)!r} is neither a number nor ---"
                ) from None
    return entry


def _inputs(text: str, place: str) -> Any:
    if len(text) > _LONGEST_INPUTS:
        raise BadInput(f"{place}: the inputs are past the limit of {_LONGEST_INPUTS:,} characters")
    # opperf shows an array as <NDArray 3x4 @cpu(0)>, sometimes with no quotes around it.
    quoted = re.sub(r"(?<!['\"])<[^<>'\"]*>", lambda found: repr(found[0]), text)
    try:
        inputs = parse_json(json.dumps(python_literal(quoted), allow_nan=False), place, DEEPEST)
    except (ValueError, TypeError):  # such as a set
        inputs = None
    if not isinstance(inputs, dict):
        raise BadInput(
            f"{place}: the inputs should be like {{'data': (64, 64)}}: {shortened(text, 80)}"
        )
    return inputs


def _unescaped(cell: str) -> str:
    return re.sub(r"\\([\\|<>\[\]`*_])", r"\1", cell.strip())
