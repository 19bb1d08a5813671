"""One fresh process, from its fork to the end of all that it started."""

import contextlib
import fcntl
import logging
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from benchmark_ops.redaction import remember
from benchmark_ops.runtime.machine.hardware import out_of_memory_kills
from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.runtime.processes.failures import CaseFailed, check_reply, from_exit
from benchmark_ops.runtime.processes.output import Log, Stream, Transcript
from benchmark_ops.runtime.processes.own_time import OwnTime, cpu_time_so_far
from benchmark_ops.runtime.processes.process_tree import ProcessTree
from benchmark_ops.runtime.processes.shell import for_sh
from benchmark_ops.runtime.processes.worker_process import Worker
from benchmark_ops.worker.channel import Channel, Message

log = logging.getLogger(__name__)

_PIPE_BYTES = 1 << 20
_HEARTBEAT_SECONDS = 15
_SECONDS_TO_EXPLAIN = 2
_SECONDS_TO_DIE = 30  # freeing a large GPU's memory is slow


@dataclass(frozen=True)
class TrialContext:
    """What the trials of one case share."""

    worker: Worker
    output: Log
    monitor: Monitor
    scratch: Path
    from_hooks: dict[str, str] = field(default_factory=dict)  # variables
    of_server: dict[str, str] = field(default_factory=dict)  # variables: its `port` and `url`
    core: int | None = None  # to start on, as the other side of a pair does
    wants_own_time: bool = False

    @property
    def is_paired(self) -> bool:
        return self.core is not None


class Trial:
    """While it waits for a reply, it drains the pipes, samples memory and watches the clock."""

    def __init__(
        self, context: TrialContext, job: Message, timeout: float, spool: IO[bytes] | None = None
    ) -> None:
        remember(context.worker.variables)
        self._worker, self._timeout = context.worker, timeout
        job = job | {"core": context.core, "of_server": context.of_server}
        self._job = for_sh(context.worker.redirected(job))
        self._wants_own_time = context.wants_own_time
        self._own_time: OwnTime | None = None
        self.own_share: float | None = None  # of a command or a timed call, if that is wanted
        self._monitor = context.monitor
        self._stdout, self._stderr = Stream(context.output, spool), Stream(context.output, spool)
        self._pipes: dict[int, Stream] = {}
        self._awaited: set[int] = set()
        self._pid: int | None = None
        self._report: Message | None = None
        self.left_processes_behind = False

    def __enter__(self) -> Self:
        self._transcript = Transcript(stem) if (stem := self._job.get("transcript")) else None
        if self._transcript:
            self._stdout.copy, self._stderr.copy = self._transcript.stdout, self._transcript.stderr
        self._tree = ProcessTree(self._worker.pid)
        self._monitor.begin_trial()
        self._kills_before = out_of_memory_kills()
        self._selector = selectors.DefaultSelector()
        ours, theirs = socket.socketpair()
        self._channel = Channel(ours.detach())
        stdout = self._open_pipe(self._stdout)
        stderr = os.dup(stdout) if self._job.get("one_pipe") else self._open_pipe(self._stderr)
        their_ends = [stdout, stderr, theirs.detach()]
        self._born = self._started = self._last_heartbeat = time.monotonic()
        self._next_sample = self._started + 0.02
        self._selector.register(self._worker.channel, selectors.EVENT_READ)
        if "command" in self._job and self._wants_own_time:
            self._own_time = OwnTime(self._worker.pid)
        # If the worker has died, the first wait finds that out.
        with contextlib.suppress(EOFError):
            self._worker.channel.send(self._job)
            self._worker.channel.send_files(their_ends)
            self._pid = self._worker.channel.receive()["pid"]
        for end in their_ends:
            os.close(end)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._report is None:
                self._abort()
            with contextlib.suppress(CaseFailed, OSError):  # the first failure is the one to tell
                self._drain()
        finally:
            self._selector.close()
            self._channel.close()
            for pipe in self._pipes:
                os.close(pipe)
            if self._transcript:
                report = self._report or {}
                self._transcript.close(report.get("exit_code"), report.get("wall_time"))

    def ask(self, request: Message | None = None) -> Message:
        """Sends `request`, if any, and returns the child's next message."""
        try:
            if request:
                self._channel.send(self._worker.redirected(request))
            self.wait_for({self._channel.fileno()})
            return check_reply(self._channel.receive())
        except EOFError:
            raise self._ended_early() from None

    def wait_for(self, descriptors: set[int]) -> set[int]:
        """Returns those that are readable, once any is."""
        for descriptor in descriptors:
            self._selector.register(descriptor, selectors.EVENT_READ)
        try:
            while self._report is None:
                if ready := self._wait_once() & descriptors:
                    return ready
        finally:
            for descriptor in descriptors:
                self._selector.unregister(descriptor)
        raise self._ended_early()

    def interrupt_on(self, descriptor: int, handle: Callable[[], None]) -> None:
        """Calls `handle`, which may raise, when the descriptor first becomes readable."""
        self._selector.register(descriptor, selectors.EVENT_READ, handle)

    def depend_on(self, descriptor: int, handle: Callable[[], None]) -> None:
        """The same, and the trial is not finished until it has."""
        self.interrupt_on(descriptor, handle)
        self._awaited.add(descriptor)

    def blame(self, cause: str) -> CaseFailed:
        """`cause`, with what the trial says if it ends in a moment."""
        self._timeout = time.monotonic() - self._started + _SECONDS_TO_EXPLAIN
        ending = self._ended_early()
        if ending.status == "timeout":
            return CaseFailed("failed", ": ".join([cause, *self._stderr.last_lines()[-1:]]))
        return CaseFailed(ending.status, f"{cause}: {ending}")

    def ends_within(self, seconds: float) -> bool:
        if self._report is None and self._worker.channel.poll(seconds):
            self._wait_once()
        return self._report is not None

    def has_failed(self) -> bool:
        return self.ends_within(0) and bool(self._report and self._report["exit_code"])

    def stop(self, seconds: float) -> None:
        """Asks it to end, and gives it a while to flush."""
        if not self.ends_within(0):
            self._signal(signal.SIGTERM)
            self.ends_within(seconds)

    @contextlib.contextmanager
    def unpaused(self) -> Iterator[None]:
        """Let it work, and pause it again afterwards."""
        self.resume()
        self.restart_clock()
        yield
        self.pause()

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def pause(self) -> None:
        """Stop it altogether, since even an idle framework's threads spin on the cores."""
        self._signal(signal.SIGSTOP)

    def restart_clock(self, timeout: float | None = None) -> None:
        """The timeout, which may be a new one, counts from now."""
        self._timeout = timeout or self._timeout
        self._started = self._last_heartbeat = time.monotonic()

    def ask_timed(self, request: Message, times_itself: bool) -> Message:
        """As `ask`, and find the `own_share` of the work.

        With `times_itself`, the reply's `seconds` cover all of it, and leave out our own delays.
        """
        if not self._wants_own_time:
            return self.ask(request)
        before = cpu_time_so_far(self._worker.pid)
        self._own_time = own_time = OwnTime(self._worker.pid)
        started = time.monotonic()
        reply = self.ask(request)
        seconds = reply["seconds"] if times_itself else time.monotonic() - started
        self._own_time = None
        cpu_time = cpu_time_so_far(self._worker.pid) - before
        self.own_share = own_time.share(cpu_time, seconds)
        return reply

    def printed(self) -> str:
        return "\n".join(self._stdout.last_lines())

    def finish(self) -> dict[str, float]:
        """Waits for the end, and returns what the whole process tree used."""
        with contextlib.suppress(EOFError):
            self._channel.send({"done": True})
        while self._report is None or (self._awaited and not self._report["exit_code"]):
            self._wait_once()
        self._drain()
        if exit_code := self._report["exit_code"]:
            last_lines = self._stderr.last_lines() or self._stdout.last_lines()
            raise from_exit(exit_code, last_lines, out_of_memory_kills() > self._kills_before)
        self._monitor.end_trial(self._report["cpu_time"])
        self.left_processes_behind = self._report["left_behind"]
        if self._own_time:
            self.own_share = self._own_time.share(
                self._report["cpu_time"], self._report["wall_time"]
            )
        return {
            "wall_time": self._report["wall_time"],
            "cpu_time": self._report["cpu_time"],
            "peak_memory": max(self._report["largest_process"], self._tree.peak_memory),
        }

    def _signal(self, number: int) -> None:
        if self._pid and self._report is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._pid, number)

    def _open_pipe(self, stream: Stream) -> int:
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        with contextlib.suppress(AttributeError, OSError):  # Linux only, and within a quota
            fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._pipes[ours] = stream
        self._selector.register(ours, selectors.EVENT_READ)
        return theirs

    def _ended_early(self) -> CaseFailed:
        try:
            self.finish()
        except CaseFailed as failure:
            return failure
        return CaseFailed("failed", "the trial ended before it was measured")

    def _wait_once(self) -> set[int]:
        """Handles whatever happens next, and returns the descriptors that were readable."""
        deadline = self._started + self._timeout
        wake_at = min(self._next_sample, deadline)
        if self._own_time:
            wake_at = min(wake_at, self._own_time.next_sample)
        events = self._selector.select(wake_at - time.monotonic())
        ready = {key.fd for key, _ in events}
        read = sum(self._read(pipe) for pipe in self._pipes if pipe in ready)
        if self._worker.channel.fileno() in ready:
            try:
                self._report = self._worker.channel.receive()
            except EOFError:
                raise CaseFailed("failed", "the trial's parent process was killed") from None
            return ready
        for key, _ in events:
            if key.data:
                self._selector.unregister(key.fd)
                self._awaited.discard(key.fd)
                key.data()
        now = time.monotonic()
        if now >= deadline:
            raise CaseFailed("timeout", f"a trial ran past its timeout of {self._timeout:g} s")
        # Not once it has answered, since it is then asleep only for want of our next request.
        has_answered = self._channel.fileno() in ready
        if self._own_time and now >= self._own_time.next_sample and not has_answered:
            self._own_time.sample()
        if now >= self._next_sample:
            self._sample(now)
        if 0 < read < 4096:
            time.sleep(0.0005)  # let lines gather, so that each does not have to wake us
        return ready

    def _sample(self, now: float) -> None:
        self._tree.sample()
        self._monitor.sample_if_due(len(self._tree), self._tree.resident)
        elapsed = now - self._started
        self._next_sample = time.monotonic() + min(max((now - self._born) / 4, 0.03), 0.2)
        if now - self._last_heartbeat > _HEARTBEAT_SECONDS:
            self._last_heartbeat = now
            log.info("  a trial has run for %.0f s", elapsed)

    def _read(self, pipe: int) -> int:
        try:
            data = os.read(pipe, _PIPE_BYTES)
        except BlockingIOError:
            return 0
        if data:
            self._pipes[pipe].feed(data)
        elif pipe in self._selector.get_map():
            self._selector.unregister(pipe)
        return len(data)

    def _drain(self) -> None:
        for pipe, stream in self._pipes.items():
            self._read(pipe)  # its writers are gone, and one read empties a pipe
            stream.close()

    def _abort(self) -> None:
        if self._pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)  # the worker then ends the rest
            with contextlib.suppress(EOFError):
                if self._worker.channel.poll(_SECONDS_TO_DIE):
                    self._report = self._worker.channel.receive()
                    return
        self._worker.kill()
