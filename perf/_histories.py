"""Real benchmark histories with known steps, from the file that HISTORIES names."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perf import Figure

MISSING = Figure("real histories", "not measured", "set HISTORIES to the path of steps.jsonl")


class Labelled(NamedTuple):
    source: str
    values: np.ndarray
    changes: list[int]


def labelled_histories() -> list[Labelled]:
    name = os.environ.get("HISTORIES")
    if not name:
        return []
    path = Path(name)
    if path.is_dir():
        path /= "steps.jsonl"
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    return [Labelled(row["source"], np.array(row["values"], float), row["changes"]) for row in rows]
