"""The real command, forked from a process that has imported it. That halves the tests' time."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# The victim imports each of the steps.
_PRELOADED = [__name__, "tests.faults.victim"]
_SECONDS = 600

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(_PRELOADED)


def can_fork_with(variables):
    """Return False if any of them is read only when a process starts."""
    return not any(name.startswith(("LD_", "LC_", "LANG", "PYTHON", "TZ")) for name in variables)


def call_forked(arguments, folder, variables):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, "out"), Path(scratch, "errors")]
        process = FORKS.Process(target=_become_tool, args=(arguments, folder, variables, outputs))
        process.start()
        process.join(_SECONDS)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(arguments, _SECONDS)
        out, errors = (file.read_text() for file in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, out, errors)


def _become_tool(arguments, folder, variables, outputs):
    from benchmark_ops.cli.main import main

    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    for descriptor, file in enumerate(outputs, start=1):
        opened = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = arguments
    main()
