"""Keeps two runs from measuring on one machine at once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmark_ops.storage.claims import locked_on_machine
from benchmark_ops.storage.runs import Run

_waited = 0.0  # by this process, for the machine


@contextmanager
def machine_of(run: Run) -> Iterator[None]:
    """Runs that share a store take turns on a machine, or they would measure each other."""
    global _waited
    asked = time.monotonic()
    with locked_on_machine(run.store, "measuring", "another run's case to finish on this machine"):
        _waited += time.monotonic() - asked
        yield


def working_time() -> float:
    """Return a clock for machine time. It stands still while another run has the machine."""
    return time.monotonic() - _waited
