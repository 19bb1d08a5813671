"""Airflow's components as child processes, which all end together."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from benchmark_ops.errors import StepFailed
from benchmark_ops.redaction import last_part

_SECONDS_TO_END = 3


class Components:
    def __init__(self, variables: dict[str, str], logs: Path) -> None:
        self._variables, self.logs = variables, logs
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, *arguments: str) -> None:
        with (self.logs / f"{name}.log").open("wb") as log:
            self._running[name] = subprocess.Popen(
                [sys.executable, "-P", "-m", "airflow", name, *arguments],
                env=self._variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for us, or it would fail a running benchmark
            )

    def run(self, name: str, *arguments: str) -> None:
        self.start(name, *arguments)
        if self._running[name].wait():
            self.check()
        del self._running[name]

    def check(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                log = self.logs / f"{name}.log"
                ending = last_part(log.read_text(errors="replace"), 2000)
                raise StepFailed(f"`airflow {name}` stopped. {log} ends:\n{ending}")

    def stop(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut this short
        family = psutil.Process().children(recursive=True)  # now, before any is orphaned
        for component in self._running.values():
            component.terminate()
        psutil.wait_procs(psutil.Process().children(), _SECONDS_TO_END)
        family += psutil.Process().children(recursive=True)
        # Parents first, so that none records its child's end as a benchmark's failure.
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        for component in self._running.values():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(component.pid, signal.SIGKILL)
        psutil.wait_procs(family, _SECONDS_TO_END)
