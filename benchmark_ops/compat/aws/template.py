"""Reads task_config_template.cfg."""

import configparser
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

from benchmark_ops.compat.aws.patterns import whole_numbers
from benchmark_ops.compat.documents import python_literal, read_text
from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.redaction import shortened

LARGEST_MIB = 1
MAX_METRICS = 1000
WORKERS = "DEEPLEARNING_WORKERS_COUNT"

_REDUCERS = {
    "average": "mean",
    "last": "last",
    "total": "sum",
    "average_aggregate": "mean",
    "p50": "p50",
    "p90": "p90",
}


class Section(NamedTuple):
    """A policy, or with a command a task."""

    place: str
    keys: dict[str, str]

    @property
    def command(self) -> str | None:
        return self.keys.get("command_to_execute")

    @property
    def gpus(self) -> int:
        text = self.keys.get("num_gpus", "")
        if not (text.isdecimal() and len(text) < 6):
            raise BadInput(
                f"{self.place} num_gpus: should be a whole number (got {shortened(text, 60)!r})"
            )
        return int(text)

    def metrics(self, workers: int) -> dict[str, dict[str, Any]]:
        """Return the section's metrics, as a suite has them."""
        lists = [self._list(key) for key in ("metrics", "patterns", "compute_method")]
        if len(set(map(len, lists))) > 1:
            counts = "{} metrics, {} patterns and {} compute methods".format(*map(len, lists))
            raise BadInput(f"{self.place}: there are {counts}; give as many of each")
        metrics = {}
        for name, pattern, method in zip(*lists, strict=True):
            if name in metrics:
                raise BadInput(f"{self.place} metrics: {name!r} is listed twice")
            metrics[name] = {
                "pattern": whole_numbers(pattern),
                "amid_text": True,
                "better": direction_of(name),
                **self._computation(method.strip().lower(), workers),
            }
        return metrics

    def _computation(self, method: str, workers: int) -> dict[str, Any]:
        place = f"{self.place} compute_method"
        if method not in _REDUCERS:
            raise BadInput(f"{place}: unknown method {method!r}; {suggest(method, _REDUCERS)}")
        if method == "average_aggregate" and not workers:
            raise BadInput(f"{place}: {method} needs the number of workers: set {WORKERS}")
        scale = {"total": 1 / (workers or 1), "average_aggregate": workers}.get(method, 1)
        return {"reduce": _REDUCERS[method], "scale": scale}

    def _list(self, key: str) -> list[str]:
        if key not in self.keys:
            raise BadInput(f"{self.place}: `{key}` is missing")
        items = python_literal(self.keys[key])
        are_texts = isinstance(items, list) and all(isinstance(item, str) for item in items)
        if not items or not are_texts:
            raise BadInput(f"{self.place} {key}: should be a list of quoted texts, as ['a', 'b']")
        if len(items) > MAX_METRICS or max(map(len, items)) > 1000:
            limit = f"{MAX_METRICS:,} items of 1,000 characters"
            raise BadInput(f"{self.place} {key}: more than the limit of {limit}")
        return list(items)


def read_section(file: Path, name: str) -> Section:
    parser = _parse(file)
    names = parser.sections()
    alike = [known for known in names if known.strip().casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise BadInput(f"{file}: no section [{name}]; {suggest(name, names)}")
    name = name if name in names else alike[0]
    return Section(f"{file}: [{name}]", dict(parser[name]))


def _parse(file: Path) -> configparser.ConfigParser:
    if not file.exists():
        raise BadInput(f"{file}: No such file or directory; name the file with --metrics-template")
    lines = io.StringIO(read_text(file, LARGEST_MIB), newline=None).readlines()
    # configparser's time grows with the square of both.
    if len(lines) > 10_000 or any(re.search(r"(?<!\s)\s{1001}", line) for line in lines):
        raise BadInput(f"{file}: past the limit of 10,000 lines, or of 1,000 spaces in a row")
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_file(lines, str(file))
    except configparser.Error as error:
        raise BadInput(f"{file}: {' '.join(shortened(str(error), 400).split())}") from None
    return parser
