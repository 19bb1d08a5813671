from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.errors import BadInput


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Filter = Annotated[str | None, Option(metavar="NAME", help="For a ready query: only this one.")]


def query(
    name_or_sql: Annotated[
        str,
        Argument(
            metavar="NAME_OR_SQL",
            help="A ready query (trend, latest, movers, week-over-week, periods, frameworks, "
            "flakiness, machine-time), or BigQuery SQL over runs, results, metrics, decisions…",
        ),
    ],
    suite: Filter = None,
    benchmark: Filter = None,
    metric: Filter = None,
    days: Annotated[
        int | None, Option(min=1, max=36_500, help="For a ready query: how far back to look.")
    ] = None,
    period: Annotated[
        str | None, Option(metavar="DAY..DAY", help="For `periods`: the days to look at, in UTC.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="DAY..DAY", help="The other days. By default those just before.")
    ] = None,
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Ask the warehouse."""
    from benchmark_ops.report.query_results import (
        MOST_TABLE_ROWS,
        print_csv,
        print_json,
        print_table,
    )
    from benchmark_ops.storage.sql import build_query
    from benchmark_ops.storage.sql.periods import given_periods
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.storage.warehouse import open_warehouse

    filters = {"suite": suite, "benchmark": benchmark, "metric": metric}
    if against and not period:
        raise BadInput("--against needs --period")
    periods = given_periods(period, against) if period else None
    given = {key: value for key, value in filters.items() if value}
    built = build_query(name_or_sql, given, days, periods)
    if output_format is Format.table and built.name:
        built = built.limited(MOST_TABLE_ROWS + 1)
    index = open_warehouse(open_store(store), warehouse)
    rows = index.query(built)
    if output_format is Format.table:
        print_table(rows, built.name, index.address)
    else:
        (print_csv if output_format is Format.csv else print_json)(rows)
