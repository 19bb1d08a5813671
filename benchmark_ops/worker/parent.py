"""The warm parent: imports the framework once, then forks a fresh child for each trial."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import platform
import sys
import time
from pathlib import Path

from benchmark_ops.worker.channel import Channel
from benchmark_ops.worker.child import run_job
from benchmark_ops.worker.frameworks import FRAMEWORKS
from benchmark_ops.worker.lending import lend
from benchmark_ops.worker.reaper import Reaper


def serve(descriptor: str, framework: str | None = None, *modules: str) -> None:
    supervisor = Channel(int(descriptor))
    started = time.perf_counter()
    if framework:
        FRAMEWORKS[framework].preload()
    for module in modules:
        name, _, folder = module.partition("@")
        if folder:
            lend(name, folder)
        else:
            importlib.import_module(name)
    hello = {"import_time": time.perf_counter() - started, "python": platform.python_version()}
    reaper = Reaper()
    gc.freeze()  # or each child's first collection would copy all of the framework's pages
    with contextlib.suppress(EOFError):
        supervisor.send({**hello, "packages": _packages()})
        while True:
            job = supervisor.receive()
            files = supervisor.receive_files(3)
            started = time.perf_counter()
            pid = os.fork()
            if pid == 0:
                supervisor.close()
                reaper.leave()
                run_job(job, *files)
            try:
                for file in files:
                    os.close(file)
                supervisor.send({"pid": pid})
                reaper.wait(pid, unless_readable=supervisor.fileno())
                wall_time = time.perf_counter() - started
            finally:
                usage = reaper.end_all(pid)
            supervisor.send({**usage, "wall_time": wall_time})
    os._exit(0)  # a framework's exit handlers can take seconds


def _packages() -> dict[str, str]:
    # From the folders' names: importlib.metadata parses every file, which takes 100 times longer.
    packages: dict[str, str] = {}
    for folder in sys.path:
        for found in sorted(Path(folder).glob("*-*.*-info")):
            name, version = found.stem.split("-")[:2]
            packages.setdefault(name.lower().replace("_", "-"), version)
    return packages
