"""A query's rows as a table, CSV or JSON."""

import csv
import itertools
import json
import re
import sys
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pydantic_core import to_json
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from benchmark_ops.report.numbers import precise, quantity, rounded, scale_for, sparkline
from benchmark_ops.report.terminal import console, new_table
from benchmark_ops.report.text import inert_in_spreadsheets, printable

MOST_TABLE_ROWS = 500
_IDENTITY = {
    "suite",
    "benchmark",
    "environment",
    "params",
    "hardware",
    "metric",
    "series",
    "subject",
}

_WHOLE_HASH = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{28,}\b")

Row = dict[str, Any]


def print_json(rows: pa.Table) -> None:
    names = _distinct(rows.column_names)
    objects = [dict(zip(names, row, strict=True)) for row in _rows(rows)]
    print(to_json(objects, inf_nan_mode="null", bytes_mode="base64", fallback=str).decode())


def print_csv(rows: pa.Table) -> None:
    lines = [rows.column_names, *_rows(rows)]
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        map(inert_in_spreadsheets, line) for line in lines
    )


def print_table(rows: pa.Table, ready_query: str | None, source: str) -> None:
    out, shown = console(), rows.slice(0, MOST_TABLE_ROWS)
    if not len(rows):
        out.print(f"No rows in {source}.", soft_wrap=True)
    elif ready_query is None:
        names = _distinct(shown.column_names)
        out.print(_table([dict(zip(names, row, strict=True)) for row in _rows(shown)], _exact))
    elif ready_query == "trend":
        for _, series in itertools.groupby(shown.to_pylist(), itemgetter("series", "unit")):
            _print_trend(out, list(map(_compact, series)))
    else:
        out.print(_table(list(map(_compact, shown.to_pylist())), _brief))
    if len(rows) > len(shown):
        out.print("There are more rows; --format csv gives them all.")


def _print_trend(out: Console, points: list[Row]) -> None:
    """Print one series, with the software's own curve if it has one."""
    [title] = {point.pop("series") for point in points}
    curves = sparkline([point["value"] for point in points])
    software = [point["software"] for point in points]
    software_curve = sparkline(software)
    if software_curve:
        curves += f"  software {software_curve}"
    for name in ("software", "commit"):
        if all(point[name] is None for point in points):
            for point in points:
                del point[name]
    for point in points:
        if point.get("commit"):
            point["commit"] = _WHOLE_HASH.sub(r"\1", point["commit"])
    out.print(f"{printable(title)}  {curves}", style="bold", soft_wrap=True)
    out.print(Padding.indent(_table(points, _brief), 2), "")


def _table(rows: list[Row], show: Callable[[str, Any, Row], str]) -> Table:
    table = new_table()
    names = [name for name in rows[0] if show is _exact or name != "unit"]
    for name in names:
        is_number = any(isinstance(row[name], int | float) for row in rows)
        table.add_column(printable(name), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(printable(show(name, row[name], row)) for name in names))
    return table


def _compact(row: Row) -> Row:
    """Return a ready query's row with one column for its series, so that it fits a terminal."""
    if "params" not in row:
        return row
    params = [f"{key}={value}" for key, value in json.loads(row["params"]).items()]
    details = ", ".join(filter(None, [row.get("environment"), *params]))
    title = f"{row['suite']}: {row['benchmark']} [{details}] {row.get('metric', '')}".rstrip()
    if row.get("hardware"):
        title += f" on {row['hardware']}"
    return {"series": title} | {name: row[name] for name in row if name not in _IDENTITY}


def _rows(rows: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*map(_values, rows.columns), strict=True))


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Return the column's values, with decimals as floats or, if they are whole, integers."""
    if pa.types.is_decimal(column.type) and column.type.scale:
        column = column.cast(pa.float64())
    return [int(value) if isinstance(value, Decimal) else value for value in column.to_pylist()]


def _distinct(names: list[str]) -> list[str]:
    """Return the names with repeats numbered: a join can repeat one, and an object cannot."""
    distinct = []
    for index, name in enumerate(names):
        repeats = names[:index].count(name)
        distinct.append(f"{name}_{repeats}" if repeats else name)
    return distinct


def _exact(name: str, value: Any, row: Row) -> str:
    if isinstance(value, float):
        return precise(value)
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return "" if value is None else str(value)


def _brief(name: str, value: Any, row: Row) -> str:
    if not isinstance(value, float):
        return _exact(name, value, row)
    if name.endswith("change"):
        return f"{value:+.1%}"
    if name.endswith("rate") or name.startswith("share"):
        return f"{value:.1%}"
    if name in ("low", "high"):  # in the value's unit
        return rounded(value / scale_for(row["value"], row["unit"])[0])
    return quantity(value, "s" if name.endswith("seconds") else row.get("unit"))
