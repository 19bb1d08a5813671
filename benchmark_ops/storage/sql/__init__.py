"""The warehouse's views and ready queries, written once, in BigQuery's dialect."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.metrics.drift import MACHINE_DRIFT
from benchmark_ops.metrics.units import PARTS
from benchmark_ops.storage.ledgers import LEDGERS
from benchmark_ops.storage.parquet import column_types
from benchmark_ops.storage.rows import TABLES
from benchmark_ops.storage.sql.periods import Periods, latest_periods
from benchmark_ops.worker.frameworks import FRAMEWORKS

# A run that is dated further ahead than this had a wrong clock.
_HAS_BEGUN = "started <= TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 1 HOUR)"
_THIS_WEEK = "TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), started, SECOND) < 604800"
_FOLDER = Path(__file__).parent
# Each ready query bounds `started` this way, which prunes partitions and files.
_WINDOW = re.compile(r"(started >= TIMESTAMP_SUB\(CURRENT_TIMESTAMP\(\), INTERVAL )(\d+)")


class Query(NamedTuple):
    expression: exp.Expr
    name: str | None = None  # of a ready query
    days: int | None = None  # it reads no run older than this

    def limited(self, rows: int) -> "Query":
        assert isinstance(self.expression, exp.Query)
        return self._replace(expression=self.expression.limit(rows))


@cache
def ready_queries() -> dict[str, str]:
    """Return each ready query's SQL, with the parts that they share filled in."""
    return _queries(latest_periods())


def _queries(periods: Periods) -> dict[str, str]:
    means = (_FOLDER / "parts/means.sql").read_text()
    parts = {
        **periods._asdict(),
        "period_means": means.format(**periods._asdict()),
        "week_means": means.format(in_period=_THIS_WEEK, in_other_period=f"NOT ({_THIS_WEEK})"),
        "is_night": "publication IN (SELECT publication FROM nights)",
        "points": (_FOLDER / "parts/points.sql").read_text(),
        "named_results": (_FOLDER / "parts/named_results.sql").read_text(),
        "has_begun": _HAS_BEGUN,
        "machine_drift": MACHINE_DRIFT,
        "whole_card_frameworks": _whole_card_frameworks(),
    }
    files = sorted(_FOLDER.glob("queries/*.sql"))
    return {file.stem: file.read_text().format(**parts) for file in files}


@cache
def views() -> dict[str, str]:
    """Every view's SQL, each after those that it reads."""
    tables = {}
    for table in reversed(TABLES):
        template = _FOLDER / "views" / ("runs.sql" if table == "runs" else "committed.sql")
        tables[table] = template.read_text().format(columns=_columns(table), table=table)
    for table in LEDGERS:
        tables[table] = (_FOLDER / f"views/{table}.sql").read_text()
    tables["nights"] = (_FOLDER / "views/nights.sql").read_text().format(columns=_columns("runs"))
    convertible = (_FOLDER / "views/convertible_metrics.sql").read_text()
    tables["convertible_metrics"] = convertible.format(
        columns=_columns("metrics"), unit_parts=_unit_parts()
    )
    return tables | ready_queries()


def _whole_card_frameworks() -> str:
    """Return, as SQL, the names of the frameworks whose `peak_gpu_memory` is the whole card's."""
    names = [name for name, framework in FRAMEWORKS.items() if not framework.COUNTS_OWN_GPU_MEMORY]
    return ", ".join(f"'{name}'" for name in names)


def _columns(table: str) -> str:
    """Return their names, since BigQuery fixes a view's columns when the view is written."""
    return ", ".join(f"`{name}`" for name in column_types(table))


def _unit_parts() -> str:
    """Return the units as SQL rows. With an exponent, a size is a float on both engines."""
    return ", ".join(
        f"STRUCT('{spelling}' AS spelling, '{unit.base}' AS base, {unit.size:.16e} AS size)"
        for spelling, unit in PARTS.items()
    )


def qualified(query: exp.Expr, dataset: str) -> exp.Expr:
    """A BigQuery view must name its tables in full."""
    own = {cte.alias for cte in query.find_all(exp.CTE)}
    for table in query.find_all(exp.Table):
        if table.name not in own:
            table.set("this", exp.to_identifier(f"{dataset}.{table.name}", quoted=True))
    return query


def parse(sql: str) -> exp.Expr:
    try:
        statements = [statement for statement in sqlglot.parse(sql, "bigquery") if statement]
    except sqlglot.errors.SqlglotError as error:
        without_underlining = re.sub("\x1b\\[[04]m", "", str(error))
        raise BadInput(f"bad SQL: {without_underlining}") from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise BadInput("give one SELECT statement, or the name of a ready query")
    return statements[0]


def build_query(
    name_or_sql: str,
    filters: dict[str, str],
    days: int | None = None,
    periods: Periods | None = None,
) -> Query:
    """A ready query with only the rows whose columns equal `filters`, or else the user's SQL."""
    if not re.fullmatch(r"[\w-]+", name_or_sql):
        if filters or days or periods:
            raise BadInput("filters and --days are for ready queries; in SQL, use WHERE")
        return Query(parse(name_or_sql))
    name = name_or_sql.lower().replace("-", "_")
    if name not in ready_queries():
        raise BadInput(f"no ready query {name_or_sql!r}; {suggest(name, ready_queries())}")
    if periods and (name != "periods" or days):
        raise BadInput("--period is for the query `periods`, and takes the place of --days")
    # Written out, not read as a view, so that its window can be seen and changed.
    text = ready_queries()[name].replace("FROM latest", f"FROM ({ready_queries()['latest']})")
    if name == "periods" and (periods or days):
        text = _queries(periods or latest_periods(days or 0))[name]
    elif days:
        text = _WINDOW.sub(rf"\g<1>{days}", text)
    view = parse(text)
    assert isinstance(view, exp.Select)
    order = view.args["order"].pop()  # a subquery's order is not promised to its reader
    query = exp.select("*").from_(view.subquery("ready"))
    query.set("order", order)
    for column, value in filters.items():
        if column not in view.named_selects:
            raise BadInput(f"the query {name!r} has no {column} to filter by")
        query = query.where(exp.column(column).eq(exp.Literal.string(value)))
    windows = [int(window) for _, window in _WINDOW.findall(text)]
    return Query(query, name, max(windows, default=None))
