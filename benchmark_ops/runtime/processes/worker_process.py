"""The supervisor's handle on a warm parent."""

import logging
import os
import shlex
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import benchmark_ops.worker
from benchmark_ops.runtime.code.redirect import Redirect
from benchmark_ops.runtime.processes.failures import CaseFailed, from_exit
from benchmark_ops.worker.channel import Channel, Message

log = logging.getLogger(__name__)

LAUNCHER = Path(benchmark_ops.worker.__file__).with_name("launch.py")
UNSET = "[unset]"  # as a variable's value, it keeps ours from being inherited
PROGRAMS = "BENCHMARK_OPS_PROGRAMS"  # folders for PATH, before even the interpreter's own
_START_SECONDS = 600
_MARK = "BENCHMARK_OPS_WORKER"


class Worker:
    def __init__(
        self,
        python: str,
        folder: Path,
        variables: dict[str, str],
        imports: tuple[str, ...],
        redirect: Redirect | None = None,
    ) -> None:
        self.redirect = redirect or Redirect()
        self._resources = ExitStack()
        self.python, self.folder, self.variables = python, folder, variables
        self._inherited = process_variables(variables)
        self._mark = uuid.uuid4().hex
        try:
            hello = self._start(python, folder, imports)
        except BaseException:
            self.close()
            raise
        self.python_version: str = hello["python"]
        self.import_time: float = hello["import_time"]
        self.packages: dict[str, str] = hello["packages"]

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def redirected(self, message: Message) -> Message:
        """Return a job or a request whose paths lead to the pinned code."""
        return self.redirect.message(message, self._inherited, self.folder)

    def close(self) -> None:
        self._resources.close()

    def kill(self) -> None:
        """For a worker that cannot end its own trial. All that it started inherited its mark."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(_MARK) == self._mark:
                    process.kill()
        self.close()

    def _start(self, python: str, folder: Path, imports: tuple[str, ...]) -> Message:
        scratch = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        variables = self.redirect.variables(self._inherited) | {_MARK: self._mark}
        path = [folder_with_python(Path(python), scratch), variables.get("PATH", os.defpath)]
        if programs := variables.pop(PROGRAMS, None):
            path.insert(0, programs)
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours.detach())
        self._resources.callback(self.channel.close)
        with theirs, (scratch / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [python, LAUNCHER, "parent:serve", str(theirs.fileno()), *imports],
                cwd=folder,
                env=variables | {"PATH": os.pathsep.join(path), "PWD": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                # It must outlive a signal to our process group, to end its trial.
                start_new_session=True,
            )
        self._resources.callback(self._stop)
        modules = [name for name in imports if name and "@" not in name]
        deadline = time.monotonic() + _START_SECONDS
        while not self.channel.poll(10):
            if time.monotonic() > deadline:
                raise CaseFailed("timeout", f"{python} did not start in {_START_SECONDS} s")
            log.info("still importing %s", " and ".join(modules) or "the worker")
        try:
            return self.channel.receive()
        except EOFError:
            printed = (scratch / "output").read_text(errors="replace").strip().splitlines()
            failure = from_exit(self._process.wait(), printed[-5:], kernel_killed=False)
            raise CaseFailed(failure.status, f"{python} could not start: {failure}") from None

    def _stop(self) -> None:
        self.channel.close()  # on which it ends its trial and exits
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def process_variables(variables: dict[str, str]) -> dict[str, str]:
    """Return our own variables, changed by `variables`."""
    merged = {**os.environ, **variables}
    return {name: text for name, text in merged.items() if text != UNSET}


def folder_with_python(python: Path, scratch: Path) -> str:
    """For the front of PATH, so that `python` in a command is the environment's."""
    beside = python.with_name("python")
    if beside.exists() and beside.samefile(python):
        return str(python.parent)
    for name in ("python", "python3"):
        (scratch / name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} "$@"\n')
        (scratch / name).chmod(0o755)
    return str(scratch)
