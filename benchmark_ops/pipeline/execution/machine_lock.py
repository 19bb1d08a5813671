"""Keeps two runs from measuring on one machine at once."""

from contextlib import AbstractContextManager

from benchmark_ops.storage.claims import locked_on_machine
from benchmark_ops.storage.runs import Run


def machine_of(run: Run) -> AbstractContextManager[object]:
    """Runs that share a store take turns on a machine, or they would measure each other."""
    return locked_on_machine(run.store, "measuring", "another run's case to finish on this machine")
