"""Where a trial of a user's Python code begins."""

import os
import sys

from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import frameworks_in_use


def enter(job: Message) -> None:
    """Makes a forked child look like a fresh `python` in the suite's folder."""
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.argv = [job["target"]]  # flag libraries read it
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # Or every trial would draw the same numbers, and its interval would hide the seed's effect.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    for framework in frameworks_in_use():
        framework.reseed()
