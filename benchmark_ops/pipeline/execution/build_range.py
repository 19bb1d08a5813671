"""The builds between a regression's last good run and its own, each one change from the last.

Packages change first, then variables, and then each repository's commits. All run tonight's files.
"""

from contextlib import ExitStack
from typing import NamedTuple, Self

from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline.execution.other_builds import beside
from benchmark_ops.pipeline.execution.pairing import Build
from benchmark_ops.pipeline.execution.reference_build import NotRebuilt, pin_of, variables_as_then
from benchmark_ops.pipeline.execution.reference_files import file_versions
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Cause, Change, Commit, Pin
from benchmark_ops.regressions.causes.builds import BuildChanges
from benchmark_ops.regressions.history import History
from benchmark_ops.runtime.environments import interpreter
from benchmark_ops.runtime.mixed_environments import (
    VirtualEnvironment,
    changed_packages,
    mixed_interpreter,
)
from benchmark_ops.runtime.processes.worker_process import UNSET
from benchmark_ops.runtime.repositories.ranges import commits_between, is_revert
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.own_code import selected_code

_SHOWN_DIGITS = 12


class _Recipe(NamedTuple):
    pin: Pin
    variables: dict[str, str]  # over tonight's
    new_packages: tuple[str, ...] = ()  # the bad build's, in the good one's interpreter


class BuildRange:
    """Build 0 is the good one, and `causes[n]` leads from build n to the next.

    `pool` is tonight's. Making one may raise `NotRebuilt` or `StepFailed`.
    """

    def __init__(self, run: Run, history: History, pool: WorkerPool, change: Change) -> None:
        self._run, self._pool = run, pool
        changes, tonight = BuildChanges(history, run), history.result(run.id, change.case_id)
        ends = []
        for run_id in (change.last_good_run, change.found_in):
            pin = beside(pin_of(history.run(run_id), pool.name), pool.pin)
            if not pin or pin.error:
                raise NotRebuilt(pin.error if pin else "it has no pin")
            result = history.result(run_id, change.case_id)
            variables = dict(variables_as_then(changes, run_id, result, tonight))
            ends.append(_Recipe(pin.model_copy(update={"installed": ()}), variables))
        good, self._bad = ends
        self._usual_variables = tonight.provenance.variables if tonight.provenance else {}
        self.causes: list[Cause] = []
        self._recipes = [good]
        self._add_packages()
        self._add_variables()
        self._add_commits()
        self._opened: dict[int, tuple[WorkerPool, ExitStack]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_all_but(())

    @property
    def names(self) -> list[str]:
        """Each build's name, which is the same on each night."""
        return ["the last good build", *map(_name_after, self.causes)]

    @property
    def reverts(self) -> list[int]:
        """The builds whose last commit says that it undoes another."""
        causes = enumerate(self.causes, 1)
        return [number for number, cause in causes if is_revert(cause.subject or "")]

    def builds(self, baseline: int, candidate: int) -> list[Build]:
        """Return those two builds, which last until the next call."""
        self._close_all_but((baseline, candidate))
        for number in {baseline, candidate} - self._opened.keys():
            held = ExitStack()
            self._opened[number] = held.enter_context(self._pool_of(number, held)), held
        return [Build(self._opened[number][0]) for number in (baseline, candidate)]

    def _close_all_but(self, kept: tuple[int, ...]) -> None:
        for number in self._opened.keys() - set(kept):
            self._opened.pop(number)[1].close()

    def _pool_of(self, number: int, held: ExitStack) -> WorkerPool:
        pool, (pin, variables, new_packages) = self._pool, self._recipes[number]
        if new_packages:
            old, new = self._interpreters
            python = held.enter_context(mixed_interpreter(old, new, new_packages))
            pin = pin.model_copy(update={"python": python, "lock": None})
        environment = pool.environment.model_copy(update={"env": pool.environment.env | variables})
        version = None
        # In one folder, each build would take what another had made for up to date.
        if selected_code(selection_of(self._run), pool.name).runs_a_build:
            _, version = file_versions(self._run, self._run, pool.name)
        return pool.of_other_build(self.names[number], pin, environment, version=version)

    def _add(self, cause: Cause, recipe: _Recipe) -> None:
        self.causes.append(cause)
        self._recipes.append(recipe)

    def _add_packages(self) -> None:
        good, bad = self._recipes[-1], self._bad.pin
        if (good.pin.python, good.pin.lock) == (bad.python, bad.lock):
            return
        old, new = self._interpreters = [
            VirtualEnvironment(interpreter(pin, self._pool.environment, self._pool.folder))
            for pin in (good.pin, bad)
        ]
        names = changed_packages(old, new)
        for count, name in enumerate(names, 1):
            before, after = (
                side.packages[name].version if name in side.packages else None
                for side in (old, new)
            )
            cause = Cause(kind="package", name=name, before=before, after=after)
            self._add(cause, good._replace(new_packages=tuple(names[:count])))
        whole = good._replace(pin=bad.model_copy(update={"commits": good.pin.commits}))
        if names and good.pin.lock and bad.lock and good.pin.python == bad.python:
            self._recipes[-1] = whole  # nothing but its packages is in such an environment
        elif good.pin.image and bad.image:
            before, after = good.pin.image.pinned, bad.image.pinned
            self._add(Cause(kind="image", name="the image", before=before, after=after), whole)
        else:
            before, after = good.pin.python, bad.python
            cause = Cause(kind="python", name="the interpreter", before=before, after=after)
            self._add(cause, whole)

    def _add_variables(self) -> None:
        good, bad = self._recipes[0].variables, self._bad.variables
        for name in sorted(good.keys() | bad.keys()):
            usual = self._usual_variables.get(name, UNSET)
            before, after = good.get(name, usual), bad.get(name, usual)
            if before == after:
                continue
            last = self._recipes[-1]
            variables = {key: text for key, text in last.variables.items() if key != name}
            if name in bad:
                variables[name] = after
            old, new = (None if text == UNSET else text for text in (before, after))
            cause = Cause(kind="variable", name=name, before=old, after=new)
            self._add(cause, last._replace(variables=variables))

    def _add_commits(self) -> None:
        good, bad = self._recipes[0].pin.commits, self._bad.pin.commits
        for name in {**bad, **good}:
            old, new = good.get(name), bad.get(name)
            if old and new and old.hash != new.hash:
                old = self._add_history(name, old, new)
            before, after = (commit.hash if commit else None for commit in (old, new))
            if before != after:  # it was added, removed, rolled back or rewritten
                cause = Cause(kind="repository", name=name, before=before, after=after)
                self._add(cause, self._with_commit(name, new))
            elif old and new and old.way_of_building != new.way_of_building:
                cause = Cause(kind="build", name=f"how {name} is built", before=None, after=None)
                self._add(cause, self._with_commit(name, new))

    def _add_history(self, name: str, old: Commit, new: Commit) -> Commit:
        """Add each commit after `old`, if `new` comes after that. Return the last one."""
        known = self._pool.environment.repositories.get(name)
        url = known.url if known else new.url
        try:
            _, *commits = commits_between(url, self._pool.folder, old.hash, new.hash)
        except BadInput:
            return old
        for commit in commits:
            facts = {"subject": commit.subject, "author": commit.author, "link": commit.link}
            cause = Cause(kind="commit", name=name, before=old.hash, after=commit.hash, **facts)
            old = old.model_copy(update={"hash": commit.hash})
            self._add(cause, self._with_commit(name, old))
        return old

    def _with_commit(self, name: str, commit: Commit | None) -> _Recipe:
        last = self._recipes[-1]
        commits = dict(last.pin.commits)
        if commit:
            commits[name] = commit
        else:
            del commits[name]
        return last._replace(pin=last.pin.model_copy(update={"commits": commits}))


def _name_after(cause: Cause) -> str:
    if cause.kind == "commit" and cause.after:
        return f"{cause.name}@{cause.after[:_SHOWN_DIGITS]}"
    return f"the change of {cause.name} ({cause.kind})"
