"""Keeps two runs from measuring on one machine at once."""

import hashlib
from contextlib import AbstractContextManager

from benchmark_ops.storage.folders import locked
from benchmark_ops.storage.locations import cache_folder
from benchmark_ops.storage.runs import Run


def machine_of(run: Run) -> AbstractContextManager[None]:
    """Runs that share a store take turns on a machine, or they would measure each other."""
    name = hashlib.sha256(run.store.address.encode()).hexdigest()[:16]
    return locked(cache_folder() / "locks" / name, "another run's case to finish on this machine")
