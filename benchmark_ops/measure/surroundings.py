"""What happens around each trial: hooks, the page cache, and monitors."""

import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from benchmark_ops.measure.machine.telemetry import Monitor
from benchmark_ops.measure.processes.failures import CaseFailed, named
from benchmark_ops.measure.processes.output import Log
from benchmark_ops.measure.processes.trial import Rig, Trial
from benchmark_ops.measure.processes.worker_process import LAUNCHER, Worker
from benchmark_ops.measure.subjects import Setting
from benchmark_ops.redaction import WITHHELD, is_credential, is_secret, remember
from benchmark_ops.suite.hooks import Hook, MonitorCommands
from benchmark_ops.worker.channel import Message

_SECONDS_TO_FLUSH = 2
_LONGEST_VARIABLE = 100_000


class Surroundings:
    def __init__(self, setting: Setting, rig: Rig, folder: Path) -> None:
        self._setting, self._rig, self._folder = setting, rig, folder
        self._benchmark = setting.benchmark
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
                    monitors.enter_context(self._monitoring(name, command))
                yield
        except BaseException:
            with suppress(CaseFailed):  # the trial's own failure is the one to tell
                self._run_hooks("after", self._benchmark.after)
            raise
        self._run_hooks("after", self._benchmark.after)

    @contextmanager
    def _own_rig(self, output: str | None) -> Iterator[Rig]:
        """With a parent of its own, which ends what it starts and nothing else."""
        worker = self._rig.worker
        with closing(Worker(worker.python, self._folder, worker.variables, ())) as own:
            log = self.outputs.setdefault(output, Log()) if output else Log()
            yield Rig(own, log, Monitor([]), self._rig.scratch)

    def _run_hooks(self, when: str, hooks: list[Hook]) -> None:
        for number, hook in enumerate(hooks, 1):
            with named(f"`{when}` hook"):
                self._run_hook(hook, f"{when}-{number}", f"{when}.txt")

    def _run_hook(self, hook: Hook, name: str, output: str) -> None:
        job = {"command": hook.command, **job_context(self._setting, self._rig, name)}
        if hook.variable:
            job.setdefault("transcript", str(self._rig.scratch / name))
        is_kept = not is_secret(hook.variable or "")
        with (
            self._own_rig(output if is_kept else None) as rig,
            Trial(rig, job, self._benchmark.timeout) as trial,
        ):
            trial.finish()
        if hook.variable:
            value = _as_variable(Path(f"{job['transcript']}.out"))
            self._rig.from_hooks[hook.variable] = value
            remember({hook.variable: value})
        if hook.label:
            printed = trial.printed()
            if not is_kept or is_credential(hook.label, printed):
                remember({"SECRET": printed})
                printed = WITHHELD
            self.labels[hook.label] = printed

    def _set_cache(self) -> None:
        placement = self._setting.placement
        if not placement.cache:
            return
        script = [self._rig.worker.python, str(LAUNCHER), "page_cache:make", placement.cache]
        job = {"command": shlex.join([*script, *self._setting.data_folders()]), "variables": {}}
        with (
            named(f"cache: {placement.cache}"),
            self._own_rig("cache.txt") as rig,
            self._setting.hosts.launch(
                rig, job, placement.hosts, 1, self._benchmark.timeout
            ) as trial,
        ):
            trial.finish()

    @contextmanager
    def _monitoring(self, name: str, commands: MonitorCommands) -> Iterator[None]:
        job = job_context(self._setting, self._rig, f"monitor-{name}")
        # To files, since nobody drains its pipes while the trial is measured.
        started = self._rig.scratch / f"monitor-{name}"
        stem = job.get("transcript")
        files = [Path(f"{stem}.out"), Path(f"{stem}.err")] if stem else [started]
        stdout, stderr, mark = (shlex.quote(str(file)) for file in (files[0], files[-1], started))
        job["command"] = f"exec >>{stdout} 2>>{stderr} 9>>{mark} 9>&-\n{commands.command}"
        with self._own_rig(f"monitors/{name}.txt") as rig:
            try:
                with Trial(rig, job, 2 * self._benchmark.timeout) as monitor:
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
                            rig.output.write(chunk)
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


def job_context(setting: Setting, rig: Rig, name: str) -> Message:
    """What a command's job has in common with its hooks' and monitors'."""
    context: Message = {
        "variables": setting.variables() | rig.from_hooks,
        "shell": setting.benchmark.shell,
    }
    if folder := setting.benchmark.transcripts:
        context["transcript"] = str(Path(folder, name).absolute())
    return context


def _as_variable(output: Path) -> str:
    if output.stat().st_size > _LONGEST_VARIABLE:
        raise CaseFailed("failed", f"a variable holds at most {_LONGEST_VARIABLE:,} bytes")
    return output.read_bytes().replace(b"\0", b"").decode(errors="replace").rstrip()
