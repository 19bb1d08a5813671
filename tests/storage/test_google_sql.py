"""The stand-in accepts SQL that BigQuery would not, so Google's own analyser reads it too."""

import pytest

from benchmark_ops.storage import sql
from benchmark_ops.storage.bigquery_schema import schema_of
from benchmark_ops.storage.parquet import STORED_TABLES

pytestmark = pytest.mark.slow


def test_every_view_and_query_is_valid_against_the_real_schema(monkeypatch):
    import wasmtime
    from zetasql.api import Analyzer, CatalogBuilder, TableBuilder
    from zetasql.core import wasm_client
    from zetasql.types import (
        AnalyzerOptions,
        LanguageOptions,
        ProductMode,
        TypeKind,
        ZetaSQLBuiltinFunctionOptions,
    )

    def with_cache():  # compiling the analyser takes 20 s
        config = wasmtime.Config()
        config.cache = True
        return config

    monkeypatch.setattr(wasm_client, "Config", with_cache)
    language = LanguageOptions.maximum_features()
    language.product_mode = ProductMode.PRODUCT_EXTERNAL
    kinds = {"INTEGER": "INT64", "FLOAT": "DOUBLE", "BOOLEAN": "BOOL"}
    tables = {
        f"stored_{table}": {
            field.name: TypeKind[f"TYPE_{kinds.get(field.field_type, field.field_type)}"]
            for field in schema_of(table)
        }
        for table in STORED_TABLES
    }

    def columns_of(query):
        catalog = CatalogBuilder("warehouse")
        catalog.with_builtin_functions(ZetaSQLBuiltinFunctionOptions(language_options=language))
        for name, columns in tables.items():
            table = TableBuilder(f"my-project.benchmarks.{name}")
            for column in columns.items():
                table.add_column(*column)
            catalog.add_table(table.build())
        text = sql.qualified(query, "my-project.benchmarks").sql("bigquery", pretty=True)
        analysed = Analyzer(
            AnalyzerOptions(language_options=language), catalog.build()
        ).analyze_statement(text)
        return {output.name: output.column.type.type_kind for output in analysed.output_column_list}

    for name, view in sql.views().items():
        tables[name] = columns_of(sql.parse(view))
    for name in sql.ready_queries():
        assert columns_of(sql.build_query(name, {"suite": "it's"}, 7).expression) == tables[name]
    with pytest.raises(Exception, match="neither grouped nor aggregated"):
        columns_of(sql.parse("SELECT name, COUNT(*) FROM metrics"))
