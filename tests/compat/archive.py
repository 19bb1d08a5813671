"""A folder of old result files, and a store to import them into."""

import json

from benchmark_ops.compat.importing.entries import Given
from benchmark_ops.compat.importing.importer import import_files
from benchmark_ops.records import Summary
from benchmark_ops.storage.rows import rows_of
from benchmark_ops.storage.runs import latest_keys, read_records
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse


class Archive:
    def __init__(self, root):
        self.root, self.store = root, open_store(str(root / "store"))

    def save(self, name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        file = self.root / "old" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    def add(self, *paths, **options):
        paths = list(paths) or [self.root / "old"]
        outcome = import_files(paths, Given(**options), self.store, open_warehouse(self.store))
        return len(outcome.added)

    def runs(self):
        return read_records(self.store, latest_keys(self.store, "summaries"), Summary)

    def rows(self, name):
        rows = (row for run in self.runs() for row in rows_of(run)["metrics"])
        return sorted((row for row in rows if row["name"] == name), key=lambda row: row["started"])

    def summaries(self, suite):
        return [run for run in self.runs() if run.suite == suite]
