"""DuckDB, in memory, over the store's Parquet files. There is no database file to lock."""

import glob
import re
from datetime import UTC, datetime, timedelta

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp

from benchmark_ops.errors import BadInput, StepFailed, suggest
from benchmark_ops.storage import sql
from benchmark_ops.storage.ledgers import LEDGERS
from benchmark_ops.storage.parquet import STORED_TABLES, arrow_schema, whole_files
from benchmark_ops.storage.rows import publication_in
from benchmark_ops.storage.store import Store


class DuckDB:
    def __init__(self, store: Store) -> None:
        self._store = store

    def query(self, query: sql.Query) -> pa.Table:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            try:
                database.execute("SET TimeZone = 'UTC'")
                database.execute("SET parquet_metadata_cache = true")
                # Only these, since each costs a look at its files.
                for name in _tables_read(query.expression):
                    database.execute(f"CREATE VIEW {name} AS {self._view(database, name, query)}")
                return database.sql(_in_duckdb(query.expression)).to_arrow_table()
            except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
                raise _explained(error) from None

    def _view(self, database: duckdb.DuckDBPyConnection, name: str, query: sql.Query) -> str:
        if name in sql.views():
            return _in_duckdb(sql.parse(sql.views()[name]))
        table = name.removeprefix("stored_")
        if table in LEDGERS:
            rows = LEDGERS[table].rows(self._store)
            database.register(f"rows_of_{table}", pa.Table.from_pylist(rows, arrow_schema(table)))
            return f"FROM rows_of_{table}"
        keys = self._store.keys(f"tables/{table}")
        if query.days:  # a publication's name begins with its run's start
            oldest = f"{datetime.now(UTC) - timedelta(query.days + 1):%Y%m%d}"
            keys = [key for key in keys if publication_in(key) >= oldest]
        # The empty table supplies the columns that older files, or no files, do not have.
        database.register(f"empty_{table}", arrow_schema(table).empty_table())
        if not keys:
            return f"FROM empty_{table}"
        files = (glob.escape(str(file)) for file in whole_files(self._store, keys))
        paths = ", ".join(exp.Literal.string(file).sql("duckdb") for file in files)
        options = "union_by_name = true, hive_partitioning = false"
        return f"FROM empty_{table} UNION ALL BY NAME FROM read_parquet([{paths}], {options})"


def _explained(error: Exception) -> Exception:
    if ".parquet" in str(error):
        remedy = "delete the damaged file, and `benchmark-ops publish` writes it again"
        return StepFailed(f"{error}\n{remedy}")
    if unknown := re.search(r"Table with name (\S+) does not", str(error)):
        return BadInput(f"no table {unknown[1]}; {suggest(unknown[1], sql.views())}")
    return BadInput(f"bad SQL: {error}")


def _tables_read(query: exp.Expr) -> dict[str, None]:
    """Return the tables and views that the query needs, each after those that it reads."""
    names: dict[str, None] = {}
    for name in (table.name.lower() for table in query.find_all(exp.Table)):
        if name in sql.views():
            names |= _tables_read(sql.parse(sql.views()[name]))
        if name in sql.views() or name.removeprefix("stored_") in STORED_TABLES:
            names[name] = None
    return names


def _in_duckdb(query: exp.Expr) -> str:
    return query.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
