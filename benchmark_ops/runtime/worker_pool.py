"""One environment, ready to measure: its warm parent, and what is recorded about it."""

import hashlib
import importlib.metadata
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from benchmark_ops.errors import BadInput, StepFailed, listed
from benchmark_ops.records import Params, Pin, Provenance
from benchmark_ops.redaction import WITHHELD, recorded_variables, remember, scrub
from benchmark_ops.runtime.code.file_version import FileVersion
from benchmark_ops.runtime.code.suite_code import SuiteCode
from benchmark_ops.runtime.code.workplace import Workplace
from benchmark_ops.runtime.machine.gpus import Gpu, visible_gpus
from benchmark_ops.runtime.machine.hardware import describe_hardware
from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.fixed_layout import fixed_layout
from benchmark_ops.runtime.processes.output import Log
from benchmark_ops.runtime.processes.trial import TrialContext
from benchmark_ops.runtime.processes.worker_process import Worker
from benchmark_ops.schema.environment import Environment

# Raises `BadInput` if the files that it is given, or with None any, are edited around its body.
EditGuard = Callable[[tuple[str, ...] | None], AbstractContextManager[None]]


class Parent(NamedTuple):
    """The warm parent that a runner's trials are forked from."""

    # A framework or "", and then modules. NAME@FOLDER only makes a package of ours importable.
    imports: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    has_fixed_layout: bool = False


class WorkerPool:
    def __init__(
        self,
        name: str,
        pin: Pin | None,
        environment: Environment,
        folder: Path,
        code: SuiteCode | None = None,
        unedited: EditGuard | None = None,
        version: FileVersion | None = None,
    ) -> None:
        """With `code`, the pool is for measuring: it runs what is pinned, and nothing else."""
        remember(environment.env)
        self.name, self.pin, self.folder = name, pin, folder
        self.environment = environment
        self._code, self._unedited, self._version = code, unedited, version
        self._workplace: Workplace | None = None
        self._worker: Worker | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._parent = Parent()
        self._broken: list[tuple[Parent, CaseFailed]] = []
        # Cached: the same few names come up in each of thousands of cases.
        self.scrub = lru_cache(1000)(lambda text: scrub(text, environment.env))
        self._tool = importlib.metadata.version("benchmark-ops")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cool()
        if self._workplace:
            self._workplace.close()
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None

    @property
    def scratch(self) -> str:
        """A folder for what this build's runners share, which lasts until the pool is closed."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory()
        return self._scratch.name

    def of_other_build(
        self,
        name: str,
        pin: Pin | None,
        environment: Environment,
        more_code: SuiteCode | None = None,
        version: FileVersion | None = None,
    ) -> "WorkerPool":
        """Return a pool for the same cases in another build, whose suite may name other files."""
        code = self._code
        if code and more_code and more_code.text:
            code = SuiteCode(code.suite_name, f"{code.text}\n{more_code.text}")
        return WorkerPool(name, pin, environment, self.folder, code, self._unedited, version)

    @property
    def workplace(self) -> Workplace:
        """Raises `StepFailed` if the environment cannot be built."""
        if not self.pin or self.pin.error:
            raise StepFailed(self.pin.error if self.pin else "it was never resolved")
        if not self._workplace:
            self._workplace = Workplace(
                self.pin, self.environment, self.folder, self._code, self._version
            )
        return self._workplace

    def cool(self) -> None:
        """End the warm parent. The next has a memory layout and a hash seed of its own."""
        if self._worker:
            self._worker.close()

    def warm(self, parent: Parent, gpus: range) -> Worker:
        """Return such a parent, which is started unless it is the one that is running."""
        return self._warm_worker(self._completed(parent, gpus))

    @cached_property
    def gpus(self) -> list[Gpu]:
        return visible_gpus()

    @contextmanager
    def trial_context(self, parent: Parent, gpus: range) -> Iterator[TrialContext]:
        """For one case. Raises `CaseFailed` if the environment cannot start."""
        worker = self.warm(parent, gpus)
        with self.unchanged(), tempfile.TemporaryDirectory() as scratch:
            yield TrialContext(worker, Log(), Monitor(self._chosen(gpus)), Path(scratch))

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raise `BadInput`, before or after the body, if the files or the packages changed."""
        self._refuse_changed_packages()
        if self._unedited:
            with self._unedited(self.workplace.borrowed):
                yield
        else:
            yield
        self._refuse_changed_packages()

    def provenance(
        self, parent: Parent, gpus: range, context: TrialContext, settings: Params
    ) -> Provenance:
        lock = self.pin.lock if self.pin else None
        return Provenance(
            tool=self._tool,
            image=self.pin.image.pinned if self.pin and self.pin.image else None,
            python=context.worker.python_version,
            packages=context.worker.packages,
            lock=hashlib.sha256(lock.encode()).hexdigest()[:12] if lock else None,
            commits=self.pin.commits if self.pin else {},
            hardware=describe_hardware(self._chosen(gpus)),
            variables=recorded_variables(self._completed(parent, gpus).variables),
            records_by_name=True,
            settings=settings,
        )

    def _refuse_changed_packages(self) -> None:
        if not self._code or not self.pin or not self.pin.installed:
            return
        if changed := set(self.pin.installed) ^ set(self.workplace.installed()):
            raise BadInput(
                f"the packages of {self.pin.python} changed after the run started "
                f"({listed(sorted(changed))}), and a run measures one build: "
                "put them back and resume the run, or use a new run id"
            )

    def _chosen(self, gpus: range) -> list[Gpu]:
        return [self.gpus[index] for index in gpus]

    def _completed(self, parent: Parent, gpus: range) -> Parent:
        # In a pod, a withheld variable comes from a Kubernetes secret.
        variables = {k: v for k, v in self.environment.env.items() if WITHHELD not in v}
        if gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(g.uuid for g in self._chosen(gpus))
        return parent._replace(variables=variables | parent.variables)

    def _warm_worker(self, parent: Parent) -> Worker:
        """One at a time, since an idle framework holds much memory."""
        if self.pin and self.pin.skipped:
            raise CaseFailed("skipped", self.pin.skipped)
        for broken, failure in self._broken:
            if broken == parent:
                raise failure.with_traceback(None)
        if self._worker and self._worker.is_alive and parent == self._parent:
            return self._worker
        self.cool()
        try:
            workplace = self.workplace
            folder, paths = workplace.open()
            variables = parent.variables | paths
            with fixed_layout() if parent.has_fixed_layout else nullcontext():
                self._worker = Worker(
                    workplace.python, folder, variables, parent.imports, workplace.redirect
                )
        except (CaseFailed, StepFailed, OSError) as error:
            self._broken.append((parent, CaseFailed("failed", f"environment {self.name}: {error}")))
            raise self._broken[-1][1] from None
        self._parent = parent
        return self._worker
