"""The names of cases, which must be the same in a run and in an imported file."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Iterable

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LONGEST_PARAM = 100


def asv_names(benchmark: str, params: list[list[str]]) -> list[str]:
    """Return a name for each combination, in asv's order. `params` has each value's repr."""
    if not params:
        return [benchmark]
    axes = [numbered(map(_steady_text, values)) for values in params]
    return [f"{benchmark}({', '.join(values)})" for values in itertools.product(*axes)]


def asv_function(case: str) -> str:
    """Return the name without its module, its class and its params."""
    return case.partition("(")[0].rpartition(".")[2]


def numbered(names: Iterable[str]) -> list[str]:
    """Return the names, with a number after each one that has come before."""
    uses: Counter[str] = Counter()
    distinct = []
    for name in names:
        uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name} #{uses[name]}")
    return distinct


def without_number(name: str) -> str:
    return re.sub(r" #\d+$", "", name)


def _steady_text(text: str) -> str:
    """Return a repr on one short line, and the same in each process."""
    text = re.sub(r"\s*\n\s*", " ", _ADDRESS.sub("", text))
    if len(text) <= _LONGEST_PARAM:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{text[:_LONGEST_PARAM]}…{digest}"
