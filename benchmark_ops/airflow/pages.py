"""The pages that were last asked for, kept until the store changes."""

import gzip
import threading
from functools import lru_cache

from benchmark_ops.report.page.document import Rights, build_report
from benchmark_ops.storage.store import Store

_KEPT = 8


class Pages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._one_at_a_time = threading.Lock()  # so that a crowd in the morning shares one build
        self._listings: list[list[str]] = []
        self._built = lru_cache(_KEPT)(self._build)

    def gzipped(self, suite: str | None, run_id: str | None, rights: Rights) -> bytes:
        # Files never change, so their names say all.
        listings = [self._store.keys(folder) for folder in ("tables/runs", "decisions", "order")]
        with self._one_at_a_time:
            if listings != self._listings:
                self._built.cache_clear()
                self._listings = listings
            return self._built(suite, run_id, rights)

    def _build(self, suite: str | None, run_id: str | None, rights: Rights) -> bytes:
        return gzip.compress(build_report(self._store, suite, run_id, rights).encode(), 5)
