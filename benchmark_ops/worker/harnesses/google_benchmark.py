"""A program that is built on Google Benchmark, which times its benchmarks itself."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Callable

from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.harnesses import Failed, Harness, NoSuchCase, Subject
from benchmark_ops.worker.harnesses.google_runs import replies_in
from benchmark_ops.worker.harnesses.names import numbered, without_number
from benchmark_ops.worker.harnesses.visits import serve_visits
from benchmark_ops.worker.turns import move_to, scheduler_times

# Without its `s`, which versions before 1.8 refuse. The library's default is 0.5.
_MIN_TIME = "--benchmark_min_time=0.02"
_SPECIAL_IN_A_FILTER = re.compile(r"[.^$*+?()[{|\\]")
_NO_BENCHMARK = "^$"


def serve(job: Message, supervisor: Channel) -> None:
    serve_visits(_Program(job), supervisor)


class _Program(Harness):
    survives_failures = True

    def __init__(self, job: Message) -> None:
        path = os.path.expandvars(job["given"]["path"])
        program = shutil.which(Path(path).absolute()) or shutil.which(path)
        if not program:
            cause = f"there is no program {path}, or it may not be run"
            if "BENCHMARK_OPS_REPOSITORIES" in os.environ:
                cause += "; a commit has only what its repository's `build` makes"
            raise FileNotFoundError(cause)
        self._command = [str(program), _MIN_TIME, *job["given"]["arguments"]]
        self._job = job
        self._together: list[str] = job["together"]  # those that one process is yet to measure
        self._replies: dict[str, Message] = {}

    def cases(self) -> Message:
        # What it prints even when nothing matches is a greeting of its own.
        greeting = set(self._listed(_NO_BENCHMARK))
        own_filter = [text for text in self._command if text.startswith("--benchmark_filter=")]
        pattern = own_filter[-1].partition("=")[2] if own_filter else "."
        return {"cases": numbered(name for name in self._listed(pattern) if name not in greeting)}

    def find(self, case: str) -> Message:
        if len(self._together) > 1:
            return {"preparation_timeout": 2 * self._job["timeout"]}
        return {}

    def prepare(self, case: str) -> None:
        """If one benchmark crashes or hangs the process, each gets a process of its own."""
        together, self._together = self._together, []
        started = time.perf_counter()
        with contextlib.suppress(Failed, subprocess.TimeoutExpired):
            self._replies, _ = self.execute(together, self._job["timeout"])
        for reply in self._replies.values():
            reply["seconds"] = (time.perf_counter() - started) / len(together)

    def run(self, case: str, work: Callable[[Subject], None]) -> None:
        work(_Benchmark(self, case, self._replies.pop(case, None)))

    def execute(
        self, cases: list[str], timeout: float | None = None
    ) -> tuple[dict[str, Message], Message]:
        """Return each case's reply, and what the scheduler did to the process."""
        names = (_SPECIAL_IN_A_FILTER.sub(r"\\\g<0>", without_number(case)) for case in cases)
        with tempfile.TemporaryDirectory(dir=self._job["scratch"]) as folder:
            file = Path(folder, "out.json")
            flags = [f"--benchmark_out={file}", "--benchmark_out_format=json"]
            flags += [f"--benchmark_filter=^({'|'.join(names)})$", "--benchmark_list_tests=false"]
            with Path(folder, "printed").open("w+", errors="replace") as printed:
                usage = _run_to_its_end([*self._command, *flags], printed, timeout)
            if not file.exists():
                raise Failed("it wrote no results: is it built on Google Benchmark?")
            text = file.read_text(errors="replace")
        # It is empty if no benchmark matched.
        return replies_in(json.loads(text or "{}").get("benchmarks", [])), usage

    def _listed(self, pattern: str) -> list[str]:
        flags = ["--benchmark_list_tests=true", "--benchmark_format=console"]
        command = [*self._command, *flags, f"--benchmark_filter={pattern}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, errors="replace", check=False)
        if done.returncode and pattern != _NO_BENCHMARK:
            raise Failed(f"listing its benchmarks ended with {_ending(done.returncode)}")
        return [line for line in done.stdout.splitlines() if line.strip()]


class _Benchmark(Subject):
    def __init__(self, program: _Program, case: str, reply: Message | None) -> None:
        self._program, self._case, self._reply = program, case, reply

    def measure(self) -> Message:
        return self._reply or self._alone()[0]

    def turn(self, warmup: int, count: int, core: int) -> Message:
        move_to(core)  # where the program begins too
        reply, usage = self._alone()
        waiting = 0.0 if "/manual_time" in self._case else _share_in_run_queue(reply, usage)
        # As a turn of that one loop, whose CPU time is already accounted for.
        return reply | usage | {"queued": waiting * usage["elapsed"], "cpu_time": 0}

    def _alone(self) -> tuple[Message, Message]:
        replies, usage = self._program.execute([self._case])
        if self._case not in replies:
            raise NoSuchCase(f"the program has no benchmark {self._case}")
        return replies[self._case], usage


def _share_in_run_queue(reply: Message, usage: Message) -> float:
    """Return how much of the timed loop was spent waiting for a core.

    The loop's CPU time shows how long it had none, and the whole process how much of that is waits.
    """
    cpu_time = reply.get("remarks", {}).get("cpu_time")
    without_core = usage["elapsed"] - usage["cpu_time"]
    if not cpu_time or without_core <= 0:
        return 0
    return float(max(0, 1 - cpu_time / reply["step_time"]) * min(1, usage["queued"] / without_core))


def _run_to_its_end(command: list[str], printed: IO[str], timeout: float | None) -> Message:
    """Return its times. If it fails, raise `Failed` with its last words."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=printed, stderr=printed) as process:
        try:
            if timeout:
                process.wait(timeout)
                usage: Message = {}
            else:
                usage = _usage_at_end(process.pid, started)
        finally:
            process.kill()
    if process.returncode:
        printed.seek(0)
        lines = printed.read().strip().splitlines()
        print(*lines, sep="\n", file=sys.stderr)
        raise Failed(": ".join([f"it ended with {_ending(process.returncode)}", *lines[-1:]]))
    return usage


def _usage_at_end(pid: int, started: float) -> Message:
    """Wait for its end without reaping it, since its statistics go then."""
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    elapsed = time.perf_counter() - started
    cpu_time, queued = scheduler_times(str(pid))
    return {"elapsed": elapsed, "cpu_time": cpu_time, "queued": queued}


def _ending(status: int) -> str:
    return signal.Signals(-status).name if status < 0 else f"exit status {status}"
