"""Rebuilds the environment that a case had in its last good run."""

from benchmark_ops.changes.differences import CARD_VARIABLES, PINNED, differences
from benchmark_ops.changes.past import Past
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.processes.worker_process import UNSET
from benchmark_ops.measure.subjects import Parent
from benchmark_ops.pipeline.contesting.other_builds import beside
from benchmark_ops.records import Change, Pin, Provenance
from benchmark_ops.redaction import WITHHELD, comparable_variables, scrub
from benchmark_ops.storage.runs import Run


class NotRebuilt(Exception):
    """Says why there is no other build to compare with."""


def last_good_pin(run: Run, past: Past, change: Change) -> tuple[Pin, Provenance, Provenance]:
    """With the provenance of that run's result, and of tonight's."""
    good, tonight = (past.result(id, change.case_id) for id in (change.last_good_run, run.id))
    pin = past.run(change.last_good_run).pins(change.environment).latest
    if not pin or not good.provenance or not tonight.provenance:
        raise NotRebuilt("that run was imported")
    if not any(each.kind in PINNED for each in differences(good, tonight)):
        raise NotRebuilt("its pins were the same")
    return pin, good.provenance, tonight.provenance


def last_good_bench(run: Run, past: Past, change: Change, bench: Bench) -> Bench:
    """`bench` is tonight's."""
    pin, then, now = last_good_pin(run, past, change)
    before, after = comparable_variables(then, now)
    # A variable that only tonight's version records stays as it is tonight.
    variables = now.variables | dict.fromkeys(after, UNSET) | before
    for name in variables:
        is_secret = WITHHELD in before.get(name, now.variables.get(name, ""))
        variables[name] = (
            bench.environment.env.get(name, WITHHELD) if is_secret else variables[name]
        )
    variables = {name: text for name, text in variables.items() if name not in CARD_VARIABLES}
    try:
        earlier = past.run(change.last_good_run).suite.environment[change.environment]
        environment = bench.environment.model_copy(
            update={"env": variables, "python_path": earlier.python_path}
        )
        pin = pin.model_copy(update={"installed": ()})  # its packages are checked below
        old = bench.of_other_build("the last good build", beside(pin, bench.pin), environment)
        with old, old.rig(Parent(), range(0)) as rig:
            found = rig.worker.python_version, rig.worker.packages
    except (CaseFailed, BadInput, StepFailed) as error:
        raise NotRebuilt(f"it cannot be rebuilt ({scrub(str(error), variables)})") from None
    if found != (then.python, then.packages):
        raise NotRebuilt("its interpreter has since been changed in place")
    return old
