"""What happens around each trial: hooks, the page cache, and monitors."""

import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from benchmark_ops.redaction import WITHHELD, is_credential, is_secret, remember
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.runtime.processes.failures import CaseFailed, named
from benchmark_ops.runtime.processes.output import Log
from benchmark_ops.runtime.processes.trial import Trial, TrialContext
from benchmark_ops.runtime.processes.worker_process import LAUNCHER, Worker
from benchmark_ops.schema.hooks import Hook, MonitorCommands
from benchmark_ops.worker.channel import Message

_SECONDS_TO_FLUSH = 2
_LONGEST_VARIABLE = 100_000


class TrialHooks:
    def __init__(self, setup: CaseSetup, context: TrialContext) -> None:
        self._setup, self._context = setup, context
        self._benchmark = setup.benchmark
        self.labels: dict[str, str] = {}
        self.outputs: dict[str, Log] = {}  # by file name
        self.notes: set[str] = set()

    @contextmanager
    def around_trial(self) -> Iterator[None]:
        self._run_hooks("before", self._benchmark.before)
        try:
            self._set_cache()
            with ExitStack() as monitors:
                for name, command in self._benchmark.monitors.items():
                    monitors.enter_context(self.running_beside(name, command))
                yield
        except BaseException:
            with suppress(CaseFailed):  # the trial's own failure is the one to tell
                self._run_hooks("after", self._benchmark.after)
            raise
        self._run_hooks("after", self._benchmark.after)

    @contextmanager
    def own_context(self, output: str | None) -> Iterator[TrialContext]:
        """With a parent of its own, which ends what it starts and nothing else."""
        worker = self._context.worker
        own = Worker(worker.python, worker.folder, worker.variables, (), worker.redirect)
        with closing(own):
            log = self.outputs.setdefault(output, Log()) if output else Log()
            yield TrialContext(own, log, Monitor([]), self._context.scratch)

    def _run_hooks(self, when: str, hooks: list[Hook]) -> None:
        for number, hook in enumerate(hooks, 1):
            with named(f"`{when}` hook"):
                self._run_hook(hook, f"{when}-{number}", f"{when}.txt")

    def _run_hook(self, hook: Hook, name: str, output: str) -> None:
        job = {"command": hook.command, **job_keys(self._setup, self._context, name)}
        if hook.variable:
            job.setdefault("transcript", str(self._context.scratch / name))
        is_kept = not is_secret(hook.variable or "")
        with (
            self.own_context(output if is_kept else None) as context,
            Trial(context, job, self._benchmark.timeout) as trial,
        ):
            trial.finish()
        if hook.variable:
            value = _as_variable(Path(f"{job['transcript']}.out"))
            self._context.from_hooks[hook.variable] = value
            remember({hook.variable: value})
        if hook.label:
            printed = trial.printed()
            if not is_kept or is_credential(hook.label, printed):
                remember({"SECRET": printed})
                printed = WITHHELD
            self.labels[hook.label] = printed

    def _set_cache(self) -> None:
        placement = self._setup.placement
        if not placement.cache:
            return
        script = [self._context.worker.python, str(LAUNCHER), "page_cache:make", placement.cache]
        job = {"command": shlex.join([*script, *self._setup.data_folders()]), "variables": {}}
        with (
            named(f"cache: {placement.cache}"),
            self.own_context("cache.txt") as context,
            self._setup.hosts.launch(
                context, job, placement.hosts, 1, self._benchmark.timeout
            ) as trial,
        ):
            trial.finish()

    @contextmanager
    def running_beside(self, name: str, commands: MonitorCommands) -> Iterator[None]:
        """Keep a command running during the body, and then end it with all that it started."""
        job = job_keys(self._setup, self._context, f"monitor-{name}")
        # To files, since nobody drains its pipes while the trial is measured.
        started = self._context.scratch / f"monitor-{name}"
        stem = job.get("transcript")
        files = [Path(f"{stem}.out"), Path(f"{stem}.err")] if stem else [started]
        stdout, stderr, mark = (shlex.quote(str(file)) for file in (files[0], files[-1], started))
        job["command"] = f"exec >>{stdout} 2>>{stderr} 9>>{mark} 9>&-\n{commands.command}"
        with self.own_context(f"monitors/{name}.txt") as context:
            try:
                with Trial(context, job, 2 * self._benchmark.timeout) as monitor:
                    deadline = time.monotonic() + _SECONDS_TO_FLUSH
                    while not started.exists() and time.monotonic() < deadline:
                        time.sleep(0.005)
                    try:
                        yield
                    finally:
                        self._stop_monitor(name, commands.stop, monitor)
            finally:
                for file in files:
                    with suppress(FileNotFoundError), file.open("rb") as content:
                        while chunk := content.read(1 << 20):
                            context.output.write(chunk)
                started.unlink(missing_ok=True)

    def _stop_monitor(self, name: str, stop: str | None, monitor: Trial) -> None:
        if monitor.has_failed():
            self.notes.add(f"the monitor {name} failed before the trial ended")
        if stop:
            try:
                self._run_hook(Hook(command=stop), f"stop-{name}", f"monitors/{name}.stop.txt")
                monitor.ends_within(_SECONDS_TO_FLUSH)
            except CaseFailed:
                self.notes.add(f"the `stop` of the monitor {name} failed")
        monitor.stop(_SECONDS_TO_FLUSH)


def job_keys(setup: CaseSetup, context: TrialContext, name: str) -> Message:
    """What a command's job has in common with its hooks' and monitors'."""
    job: Message = {
        "variables": setup.variables() | context.from_hooks | context.of_server,
        "shell": setup.benchmark.shell,
    }
    if folder := setup.benchmark.transcripts:
        job["transcript"] = str(Path(folder, name).absolute())
    return job


def _as_variable(output: Path) -> str:
    if output.stat().st_size > _LONGEST_VARIABLE:
        raise CaseFailed("failed", f"a variable holds at most {_LONGEST_VARIABLE:,} bytes")
    return output.read_bytes().replace(b"\0", b"").decode(errors="replace").rstrip()
