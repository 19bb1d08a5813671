"""A case's server: it is started, waited for, watched, and ended with all that it started."""

import http.client
import re
import shlex
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.hooks import TrialHooks, job_keys
from benchmark_ops.runtime.processes.failures import CaseFailed, from_message
from benchmark_ops.runtime.processes.output import Log, Stream
from benchmark_ops.runtime.processes.own_time import cpu_time_so_far
from benchmark_ops.runtime.processes.padding import padding
from benchmark_ops.runtime.processes.process_tree import ProcessTree
from benchmark_ops.runtime.processes.trial import Trial, TrialContext
from benchmark_ops.schema.server import Server

_HOST = "127.0.0.1"
_LOG = "server.txt"
_POLL_SECONDS = 0.02
_ANSWER_SECONDS = 2  # for one question about readiness
_SECONDS_TO_STOP = 5  # before it is killed
_SECONDS_TO_DIE = 0.5  # after its client has noticed
_FOREVER = 1e9


class RunningServer:
    """Use `start` and `stop` in turn, as often as is needed."""

    def __init__(
        self, server: Server, setup: CaseSetup, context: TrialContext, hooks: TrialHooks
    ) -> None:
        self._server, self._setup, self._context, self._hooks = server, setup, context, hooks
        self._running = ExitStack()
        self._trial: Trial | None = None
        self._output = context.scratch / "server-output"
        self.startup_time = 0.0
        self.ready_since = 0.0
        self._is_new = False

    @property
    def is_running(self) -> bool:
        return self._trial is not None

    def start(self) -> None:
        """Raise `CaseFailed`, with the end of its log, unless it gets ready."""
        with socket.create_server((_HOST, 0)) as free:
            self._port = free.getsockname()[1]
        address = {"port": str(self._port), "url": f"http://{_HOST}:{self._port}"}
        self._context.of_server.update(address)
        job = job_keys(self._setup, self._context, "server")
        job.pop("transcript", None)
        job["variables"] |= padding() | {"PYTHONUNBUFFERED": "1"}  # or a crash would lose its log
        # To a file, since nobody drains its pipes while a trial is measured.
        job["command"] = f"exec >>{shlex.quote(str(self._output))} 2>&1; {self._server.command}"
        self._output.write_bytes(b"")
        self._printed = Stream(self._hooks.outputs.setdefault(_LOG, Log()), None)
        self._reader = self._running.enter_context(self._output.open("rb"))
        self._running.callback(self._read_output)
        try:
            own = self._running.enter_context(self._hooks.own_context(None))
            self._parent_pid = own.worker.pid
            self._tree = ProcessTree(own.worker.pid)
            self._peak_memory = 0
            started = time.monotonic()
            self._trial = self._running.enter_context(Trial(own, job, _FOREVER))
            self._wait_until_ready(started)
        except BaseException:
            self.stop()
            raise
        self.ready_since = time.monotonic()
        self.startup_time = self.ready_since - started

    def count_start(self) -> None:
        """Have the next trial report how long the start took."""
        self._is_new = True

    def stop(self) -> None:
        if self._trial:
            self._trial.resume()
            self._trial.stop(_SECONDS_TO_STOP)
        self._trial = None
        self._running.close()

    def pause(self) -> None:
        """Stop its processes, since even an idle server may spin on the other build's cores."""
        if self._trial:
            self._trial.pause()

    @contextmanager
    def serving(self) -> Iterator[dict[str, float]]:
        """Watch it during a trial. What is given then has what it used, as metrics."""
        assert self._trial
        self._trial.resume()
        self._check_alive()
        usage: dict[str, float] = {}
        monitor, cpu_time = self._context.monitor, cpu_time_so_far(self._parent_pid)
        monitor.sample_server = self._sample
        try:
            yield usage
        except CaseFailed:
            self._check_alive(_SECONDS_TO_DIE)  # its end says more than its client's
            raise
        finally:
            monitor.sample_server = None
            self._read_output()
        self._sample()
        usage["cpu_time"] = max(0, cpu_time_so_far(self._parent_pid) - cpu_time)
        usage["peak_memory"] = self._peak_memory
        if self._is_new:  # one start is one sample, however many trials it serves
            usage["startup_time"], self._is_new = self.startup_time, False

    def _wait_until_ready(self, started: float) -> None:
        self._answer = "its port is not open"
        while not self._is_ready():
            self._check_alive(_POLL_SECONDS, "before it was ready")
            if time.monotonic() - started > self._server.timeout:
                cause = f"the server was not ready in {self._server.timeout:g} s: {self._answer}"
                raise CaseFailed("timeout", self._with_last_lines(cause))

    def _is_ready(self) -> bool:
        # Not through `requests`, which would follow the user's proxy variables and redirects.
        connection = http.client.HTTPConnection(_HOST, self._port, timeout=_ANSWER_SECONDS)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.connect()
            if not self._server.ready:
                return True
            self._answer = f"{self._server.ready} has no answer"
            connection.request("GET", self._server.ready)
            status = connection.getresponse().status
            self._answer = f"{self._server.ready} answers with status {status}"
            return 200 <= status < 300
        return False

    def _sample(self) -> tuple[int, int]:
        """Return how many processes it has, and their memory."""
        self._check_alive()
        self._tree.sample()
        peaks = map(_peak_of_process, self._tree.pids)
        self._peak_memory = max(self._peak_memory, self._tree.peak_memory, *peaks, 0)
        return len(self._tree), self._tree.resident

    def _check_alive(self, seconds: float = 0, when: str = "while it was measured") -> None:
        assert self._trial
        if not self._trial.ends_within(seconds):
            return
        status, ending = "failed", "it must stay in the foreground"
        try:
            self._trial.finish()
        except CaseFailed as failure:
            status, ending = failure.status, str(failure)
        cause = self._with_last_lines(f"the server ended {when} ({ending})")
        if status == "out_of_memory":
            raise CaseFailed("out_of_memory", cause)
        raise from_message(cause)

    def _with_last_lines(self, cause: str) -> str:
        self._read_output()
        lines = self._printed.last_lines()
        return f"{cause}. Its log ends: {' | '.join(lines)}" if lines else cause

    def _read_output(self) -> None:
        while not self._reader.closed and (chunk := self._reader.read(1 << 20)):
            self._printed.feed(chunk)
        self._printed.close()


def _peak_of_process(pid: int) -> int:
    """The kernel keeps it, so no peak falls between two samples."""
    with suppress(OSError):
        if found := re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes()):
            return int(found[1]) << 10
    return 0
