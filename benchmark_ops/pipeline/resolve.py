"""Pins tonight's build of one environment. If that fails, only its own cases do."""

import logging
from pathlib import Path

from benchmark_ops.errors import StepFailed, Unavailable
from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.environments import pin_environment, pin_in_image
from benchmark_ops.measure.python.listing import list_benchmarks
from benchmark_ops.measure.repositories import import_variables, pin_repository
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.pipeline.suite_folder import suite_folder
from benchmark_ops.records import Pin
from benchmark_ops.redaction import scrub
from benchmark_ops.storage.disks import says_no_room
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.selection import Selection

log = logging.getLogger(__name__)


def environments_of(run: Run) -> list[str]:
    return list(selection_of(run).suite.environments)


def resolve(run: Run, name: str) -> None:
    pins = run.pins(name)
    if pins.is_pending:
        pins.add(find_pin(selection_of(run), name, suite_folder(run)))


def find_pin(selection: Selection, name: str, folder: Path, in_pod: bool = False) -> Pin:
    log.info("resolve: %s", name)
    environment = selection.suite.environments[name]
    try:
        pin = (pin_in_image if in_pod else pin_environment)(name, environment, folder)
        if pin.skipped:
            return pin
        commits = {key: pin_repository(it, folder) for key, it in environment.repositories.items()}
        import_variables(environment, commits, folder)
    except Unavailable:
        raise
    except (StepFailed, OSError) as error:
        cause = scrub(str(error), environment.env)
        if says_no_room(cause):
            raise Unavailable(f"environment {name}: {cause}") from None
        log.error("environment %s: %s", name, cause)
        return Pin(environment=name, error=cause)
    pin = pin.model_copy(update={"commits": commits})
    params = {case.benchmark: case.params for case in selection.cases if case.environment == name}
    wanted = [
        (b, params[b.name]) for b in selection.suite.benchmarks if b.python and b.name in params
    ]
    with Bench(name, pin, environment, folder) as bench:
        return pin.model_copy(update={"listings": list_benchmarks(bench, wanted)})
