"""Rebuilds the environment that a case had in its last good run."""

from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.pipeline.execution.other_builds import beside
from benchmark_ops.records import Change, Pin, Provenance
from benchmark_ops.redaction import WITHHELD, comparable_variables, scrub
from benchmark_ops.regressions.differences import CARD_VARIABLES, PINNED, differences
from benchmark_ops.regressions.history import History
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.worker_process import UNSET
from benchmark_ops.runtime.worker_pool import Parent, WorkerPool
from benchmark_ops.storage.runs import Run


class NotRebuilt(Exception):
    """Says why there is no other build to compare with."""


def last_good_pin(run: Run, history: History, change: Change) -> tuple[Pin, Provenance, Provenance]:
    """Return the last good run's pin, its result's provenance, and tonight's."""
    good, tonight = (history.result(id, change.case_id) for id in (change.last_good_run, run.id))
    pin = history.run(change.last_good_run).pins(change.environment).latest
    if not pin or not good.provenance or not tonight.provenance:
        raise NotRebuilt("that run was imported")
    if not any(difference.kind in PINNED for difference in differences(good, tonight)):
        raise NotRebuilt("its pins were the same")
    return pin, good.provenance, tonight.provenance


def _variables_as_then(
    then: Provenance, now: Provenance, declared: dict[str, str]
) -> dict[str, str]:
    """Return the variables that undo tonight's. Secrets were not stored, so they stay tonight's."""
    before, after = comparable_variables(then, now)
    # A variable that only tonight's version records stays as it is tonight.
    variables = now.variables | dict.fromkeys(after, UNSET) | before
    for name in variables:
        if WITHHELD in before.get(name, now.variables.get(name, "")):
            variables[name] = declared.get(name, WITHHELD)
    return {name: text for name, text in variables.items() if name not in CARD_VARIABLES}


def last_good_pool(run: Run, history: History, change: Change, pool: WorkerPool) -> WorkerPool:
    """Return a pool of the last good build, or raise `NotRebuilt`. `pool` is tonight's."""
    pin, then, now = last_good_pin(run, history, change)
    variables = _variables_as_then(then, now, pool.environment.env)
    try:
        earlier = history.run(change.last_good_run).suite.available_environments[change.environment]
        environment = pool.environment.model_copy(
            update={"env": variables, "python_path": earlier.python_path}
        )
        pin = pin.model_copy(update={"installed": ()})  # its packages are checked below
        old = pool.of_other_build("the last good build", beside(pin, pool.pin), environment)
        with old, old.trial_context(Parent(), range(0)) as context:
            found = context.worker.python_version, context.worker.packages
    except (CaseFailed, BadInput, StepFailed) as error:
        raise NotRebuilt(f"it cannot be rebuilt ({scrub(str(error), variables)})") from None
    if found != (then.python, then.packages):
        raise NotRebuilt("its interpreter has since been changed in place")
    return old
