"""Turns a table's rows into results: one for the rows that differ only in their metric."""

import re
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from benchmark_ops.compat.base import DEEPEST, Importer, OldResult, Origin
from benchmark_ops.compat.documents import checked, parse_json
from benchmark_ops.compat.importing.dates import checked_date
from benchmark_ops.compat.table.rows import COLUMNS, CSV_SUFFIXES, LINES_SUFFIXES, Rows, rows_in
from benchmark_ops.errors import BadInput, listed
from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.records import LARGEST_NUMBER, Direction, Metric, Result
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.schema.fields import AnyCase, Name, ParamSet, Section, as_text, identity
from benchmark_ops.schema.yaml_file import scalar
from benchmark_ops.suite.cases import make_case

_SUITE = "table"
_MOST_REPEATS = 1000  # of one metric of one case at one time


def _date(cell: Any) -> datetime:
    try:
        return datetime.fromisoformat(cell.upper().removesuffix(" UTC").replace("/", "-"))
    except (AttributeError, ValueError):
        raise ValueError(f"{cell!r} is not such as 2024-05-06 or 2024-05-06T02:00+09:00") from None


def _number(cell: Any) -> float:
    value = scalar(cell) if isinstance(cell, str) else cell
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{cell!r} is not a number such as 1234.5, with no comma and no unit")
    if not abs(value) < LARGEST_NUMBER:
        raise ValueError(f"{cell!r} is not a finite number below {LARGEST_NUMBER:g}")
    return float(value)


def _params(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if cell.startswith("{"):
        try:
            return parse_json(cell, "", DEEPEST)
        except BadInput:
            raise ValueError(f"{cell!r} is not JSON") from None
    params = {}
    for pair in re.split(r"[,;\s]+(?=\w+\s*=)", cell.rstrip(",;")):
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals or name in params:
            raise ValueError(f'{cell!r} is neither such as size=8;mode=train nor {{"size": 8}}')
        params[name] = scalar(text)
    return params


class _Row(Section):
    date: Annotated[datetime, BeforeValidator(_date)]
    benchmark: Name
    metric: Name
    value: Annotated[float, BeforeValidator(_number)]
    unit: Name | None = None
    commit: Name | None = None
    params: Annotated[ParamSet, BeforeValidator(_params)] = {}
    environment: Name | None = None
    hardware: Name | None = None
    better: Annotated[Direction | None, AnyCase] = None
    labels: dict[str, str]


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, Rows):
        return None
    repeats: Counter[object] = Counter()
    first_rows: dict[object, tuple[int, dict[str, str]]] = {}  # their lines and labels
    groups: dict[object, list[tuple[_Row, Metric]]] = defaultdict(list)
    for line, cells in document:
        where = f"{file}:{line}"
        labels = {name: as_text(cell) for name, cell in cells.items() if name not in COLUMNS}
        known = {name: cell for name, cell in cells.items() if name in COLUMNS}
        row = checked(_Row, known | {"labels": labels}, where)
        started = checked_date(row.date, where)
        key = (
            started,
            row.benchmark,
            identity(row.params),
            row.environment,
            row.commit,
            row.hardware,
        )
        first_line, first_labels = first_rows.setdefault((key, row.metric), (line, labels))
        if differing := {name for name, _ in labels.items() ^ first_labels.items()}:
            raise BadInput(
                f"{where}: only {listed(sorted(differing))} tells it from line {first_line}, and "
                "they would share a series; move that to `params`, or remove the column"
            )
        repeats[key, row.metric] += 1
        if repeats[key, row.metric] > _MOST_REPEATS:
            limit = f"the limit of {_MOST_REPEATS:,} times"
            raise BadInput(
                f"{where}: this metric of this case repeats more than {limit} at one date"
            )
        groups[key, repeats[key, row.metric]].append((row, _metric(row, where)))
    return list(map(_result, groups.values()))


def _metric(row: _Row, where: str) -> Metric:
    meaning = meaning_of(row.metric, row.unit)
    better = row.better or meaning.better
    if meaning.quantity in ("time", "speed") and better == meaning.better and row.value <= 0:
        cause = "a time or a speed is above 0; remove the row if it was not measured"
        raise BadInput(f"{where}: value: {row.metric} is {row.value:g}, and {cause}")
    return Metric(value=row.value, unit=row.unit, better=better, reason="one trial has no interval")


def _result(rows: list[tuple[_Row, Metric]]) -> OldResult:
    first, _ = rows[0]
    case = make_case(first.benchmark, first.environment or DEFAULT_ENVIRONMENT, first.params)
    metrics = {row.metric: metric for row, metric in rows}
    labels = {name: text for row, _ in rows for name, text in row.labels.items()}
    result = Result(**dict(case), status="ok", trials=1, metrics=metrics, labels=labels)
    origin = Origin(commit=first.commit, has_environment=bool(first.environment), may_grow=True)
    return OldResult(_SUITE, result, first.date, hardware=first.hardware, origin=origin)


IMPORTER = Importer("a table", results_in, (*CSV_SUFFIXES, *LINES_SUFFIXES), rows_in)
