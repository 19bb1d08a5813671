"""Warehouses in the stand-in for BigQuery."""

from benchmark_ops.storage.warehouse import open_warehouse


def passing_warehouse(request, store):
    """Return one that is dropped after the test, since each that is left slows the stand-in."""
    warehouse = open_warehouse(store, request.getfixturevalue("google").new_warehouse())
    request.addfinalizer(
        lambda: warehouse._client.delete_dataset(
            warehouse._dataset, delete_contents=True, not_found_ok=True
        )
    )
    return warehouse
