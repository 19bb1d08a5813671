"""Rebuilds the build that a case had in its reference run, to be paired with tonight's."""

from contextlib import ExitStack
from functools import lru_cache
from typing import NamedTuple, Self

from benchmark_ops.errors import StepFailed, Unavailable, listed
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.pipeline.execution.other_builds import beside
from benchmark_ops.pipeline.execution.pairing import Build
from benchmark_ops.pipeline.execution.reference_files import file_versions
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Pin, ProfiledResult, Provenance
from benchmark_ops.redaction import WITHHELD
from benchmark_ops.regressions.causes.builds import BuildChanges
from benchmark_ops.regressions.causes.definitions import (
    as_defined_then,
    relabelled_metrics,
    withheld_keys,
)
from benchmark_ops.regressions.history import History
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.worker_process import UNSET
from benchmark_ops.runtime.worker_pool import Parent, WorkerPool
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.own_code import code_of, selected_code

_NAME = "the reference build"


class NotRebuilt(Exception):
    """Its text completes "it could not be paired with the reference build: …"."""


class _Recipe(NamedTuple):
    """All that decides the two pools, so that the cases which agree in it share them."""

    run_id: str
    variables: tuple[tuple[str, str], ...]  # that undo tonight's
    needs_copies: bool


def reference_pin(run: Run, history: History, case: Case, reference_run: str) -> Pin:
    """Return the pin of the case's reference build, or raise `NotRebuilt`."""
    _check_differs(_changes_of(history, run), history, run, case, reference_run)
    return pin_of(history.run(reference_run), case.environment)


def variables_as_then(
    changes: BuildChanges, run_id: str, earlier: ProfiledResult, tonight: ProfiledResult
) -> tuple[tuple[str, str], ...]:
    """Return the variables that turn tonight's into an earlier run's, or raise `NotRebuilt`."""
    variables = {}
    for name, text in changes.earlier_variables(run_id, earlier, tonight).items():
        if text and WITHHELD in text:
            raise NotRebuilt(f"its variable {name} held a secret, which was not stored")
        variables[name] = UNSET if text is None else text
    return tuple(variables.items())


class References:
    """Gives a shard's cases their reference builds, one at a time. `pool` is tonight's."""

    def __init__(self, run: Run, history: History, pool: WorkerPool) -> None:
        self._run, self._history, self._pool = run, history, pool
        self.changes = BuildChanges(history, run)
        # In one folder, each side would take what the other had built for up to date.
        self._runs_a_build = selected_code(selection_of(run), pool.name).runs_a_build
        self._failures: dict[_Recipe, str] = {}
        self._recipe: _Recipe | None = None  # of the pools that are open
        self._pools: list[WorkerPool] = []
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def builds(self, case: Case, reference_run: str) -> list[Build]:
        """Return the reference build and tonight's, which last until the next call.

        Raise `NotRebuilt` if they are the same, or if a part of the reference cannot be had.
        """
        changes = self.changes
        tonight = _check_differs(changes, self._history, self._run, case, reference_run)
        earlier = self._history.summarized(reference_run)[case.id]
        assert earlier.provenance
        benchmark = self._benchmark_as_then(reference_run, earlier, case)
        is_edited = bool(changes.edits(reference_run, earlier, tonight))
        recipe = _Recipe(
            reference_run,
            variables_as_then(changes, reference_run, earlier, tonight),
            needs_copies=(is_edited or self._runs_a_build) and not benchmark.IS_BUILT_IN,
        )
        if recipe != self._recipe and recipe not in self._failures:
            self._open(recipe, earlier.provenance)
        if recipe in self._failures:
            raise NotRebuilt(self._failures[recipe])
        if recipe.needs_copies:
            self._pool.cool()  # its copy runs in its place
        return [Build(self._pools[0], benchmark), Build(self._pools[1])]

    def _benchmark_as_then(self, run_id: str, earlier: ProfiledResult, case: Case) -> Benchmark:
        old, stored = self.changes.definition(run_id, earlier), self._run.suite.benchmark_of(case)
        assert old
        if keys := withheld_keys(old, stored):
            raise NotRebuilt(f"its {listed(keys)} held a secret, which was not stored")
        if names := relabelled_metrics(old, stored):
            raise NotRebuilt(f"its {listed(names)} had another unit")
        return as_defined_then(old, stored, selection_of(self._run).suite.benchmark_of(case))

    def _open(self, recipe: _Recipe, then: Provenance) -> None:
        self._close()
        try:
            pools = self._pools_for(recipe)
            pools[1].workplace.open()
            with pools[0].trial_context(Parent(), range(0)) as context:
                found = context.worker.python_version, context.worker.packages
            if found != (then.python, then.packages):
                raise NotRebuilt("its interpreter has since been changed in place")
        except Unavailable:
            raise
        except (NotRebuilt, CaseFailed, StepFailed, OSError) as error:
            self._close()
            cause = str(error).removeprefix(f"environment {_NAME}: ")
            self._failures[recipe] = self._pool.scrub(cause)
            return
        self._recipe, self._pools = recipe, pools

    def _pools_for(self, recipe: _Recipe) -> list[WorkerPool]:
        """Return the reference's pool and tonight's."""
        pool, reference = self._pool, self._history.run(recipe.run_id)
        suite = self.changes.suite_of(recipe.run_id)
        assert suite
        earlier = suite.available_environments[pool.name]
        environment = pool.environment.model_copy(
            update={
                "env": pool.environment.env | dict(recipe.variables),
                "python_path": earlier.python_path,
                "framework": earlier.framework,
            }
        )
        # Its packages are checked once it has started.
        pin = pin_of(reference, pool.name).model_copy(update={"installed": ()})
        usable, code = beside(pin, pool.pin), code_of(suite, [pool.name], [])
        if not recipe.needs_copies:
            old = pool.of_other_build(_NAME, usable, environment, code)
            return [self._opened.enter_context(old), pool]
        then, now = file_versions(reference, self._run, pool.name)
        old = pool.of_other_build(_NAME, usable, environment, code, then)
        new = pool.of_other_build(pool.name, pool.pin, pool.environment, version=now)
        return [self._opened.enter_context(old), self._opened.enter_context(new)]

    def _close(self) -> None:
        self._recipe, self._pools = None, []
        self._opened.close()


@lru_cache(maxsize=1)
def _changes_of(history: History, run: Run) -> BuildChanges:
    return BuildChanges(history, run)


def _check_differs(
    changes: BuildChanges, history: History, run: Run, case: Case, reference_run: str
) -> ProfiledResult:
    """Return tonight's result. Raise `NotRebuilt` unless its build is known to be another."""
    tonight = history.result(run.id, case.id)
    found = changes.between(reference_run, tonight)
    if found is None:
        raise NotRebuilt(f"run {reference_run} has no record of its build")
    if not found:
        raise NotRebuilt("its build was the same")
    return tonight


def pin_of(reference: Run, environment: str) -> Pin:
    pin = reference.pins(environment).latest
    if not pin:
        raise NotRebuilt(f"run {reference.id} has no record of its build")
    return pin
