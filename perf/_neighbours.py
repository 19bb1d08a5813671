"""Busy processes that share the machine for a night. This file is also each one's program."""

import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

HABITS = ("cpu steady", "cpu bursts", "memory steady", "memory bursts")
BURST_SECONDS = (0.3, 4.0)  # from shorter than a trial to longer than a case
COPIED_BYTES = 64 << 20


@contextmanager
def neighbours(habits: list[str], seed: str) -> Iterator[None]:
    """Keep one busy process for each habit. They end with this process, however it ends."""
    with ExitStack() as stack:
        for number, habit in enumerate(habits):
            command = [sys.executable, "-I", __file__, *habit.split(), f"{seed} {number}"]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            stack.enter_context(process)
            if not process.stdout.readline():
                raise RuntimeError(f"the neighbour '{habit}' did not start")
        yield


def _exit_with_parent() -> None:
    sys.stdin.read()  # the kernel closes the pipe even after `kill -9`
    os._exit(0)


def _stay_busy(resource: str, rhythm: str, seed: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    generator = random.Random(seed)
    if resource == "memory":
        source, target = bytearray(b"x") * COPIED_BYTES, bytearray(COPIED_BYTES)
    print("ready", flush=True)
    while True:
        end = time.monotonic() + generator.uniform(*BURST_SECONDS)
        while time.monotonic() < end:
            if resource == "memory":
                target[:] = source
            else:
                sum(range(10_000))
        if rhythm == "bursts":
            time.sleep(generator.uniform(*BURST_SECONDS))


if __name__ == "__main__":
    _stay_busy(*sys.argv[1:])
