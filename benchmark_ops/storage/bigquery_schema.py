"""Creates the data set, tables and views, and adds the columns that the records have gained."""

import contextlib
from datetime import datetime
from typing import Any

from google.api_core.exceptions import NotFound, PreconditionFailed
from google.cloud import bigquery

from benchmark_ops.storage import sql
from benchmark_ops.storage.parquet import STORED_TABLES, column_types

_TYPES = {str: "STRING", int: "INTEGER", float: "FLOAT", bool: "BOOLEAN", datetime: "TIMESTAMP"}
_UPDATE_TRIES = 5  # a try fails only if another publisher changed the table just then


def schema_of(table: str) -> list[bigquery.SchemaField]:
    return [bigquery.SchemaField(name, _TYPES[kind]) for name, kind in column_types(table).items()]


def ensure_schema(client: bigquery.Client, dataset: str, call: dict[str, Any]) -> str:
    """Return the data set's location. Change only what differs: a table takes 5 updates in 10 s."""
    try:
        location = client.get_dataset(dataset, **call).location
    except NotFound:
        location = client.create_dataset(dataset, exists_ok=True, **call).location
    for name in STORED_TABLES:
        table = bigquery.Table(f"{dataset}.stored_{name}", schema_of(name))
        table.time_partitioning = bigquery.TimePartitioning("MONTH", "started")
        table.clustering_fields = ["series" if name == "metrics" else "suite"]
        _ensure(client, table, call)
    for name, query in sql.views().items():
        view = bigquery.Table(f"{dataset}.{name}")
        view.view_query = sql.qualified(sql.parse(query), dataset).sql("bigquery", pretty=True)
        _ensure(client, view, call)
    return str(location)


def _ensure(client: bigquery.Client, wanted: bigquery.Table, call: dict[str, Any]) -> None:
    for _ in range(_UPDATE_TRIES):
        try:
            found = client.get_table(wanted, **call)
        except NotFound:
            client.create_table(wanted, exists_ok=True, **call)
            return
        # The update carries the table's etag, so it fails if another publisher was first.
        with contextlib.suppress(PreconditionFailed):
            names = {field.name for field in found.schema}
            if new := [field for field in wanted.schema if field.name not in names]:
                found.schema = [*found.schema, *new]
                client.update_table(found, ["schema"], **call)
            elif found.view_query != wanted.view_query:
                found.view_query = wanted.view_query
                client.update_table(found, ["view_query"], **call)
            return
    raise PreconditionFailed(f"{wanted.table_id} keeps changing")  # type: ignore[no-untyped-call]
