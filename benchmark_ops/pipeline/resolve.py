"""Pins tonight's build of one environment. If that fails, only its own cases do."""

import logging
from collections import defaultdict
from pathlib import Path

from benchmark_ops.disk.space import check_cause
from benchmark_ops.errors import StepFailed, Unavailable, listed
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.pipeline.execution.file_watch import FileWatch
from benchmark_ops.pipeline.execution.suite_folder import suite_folder
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Listing, Params, Pin
from benchmark_ops.redaction import scrub
from benchmark_ops.runtime.code.layout import Layout
from benchmark_ops.runtime.environments import pin_environment, pin_in_image, skipped_pin
from benchmark_ops.runtime.repositories.checkouts import project_files
from benchmark_ops.runtime.repositories.pins import pin_repository
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.environment import Environment
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.own_code import selected_code
from benchmark_ops.suite.selection import Selection

log = logging.getLogger(__name__)


def environments_of(run: Run) -> list[str]:
    return list(selection_of(run).suite.environments)


def resolve(run: Run, name: str) -> None:
    pins = run.pins(name)
    if pins.is_pending:
        is_of_checkout = any(side.checkout for side in run.request.options.sides)
        # Listing imports the benchmarks, and what that writes is no edit.
        with FileWatch(run).unedited(used=()):
            pin = find_pin(
                selection_of(run), name, suite_folder(run), is_of_checkout=is_of_checkout
            )
        pins.add(pin)


def find_pin(
    selection: Selection,
    name: str,
    folder: Path,
    in_pod: bool = False,
    is_of_checkout: bool = False,
) -> Pin:
    """Return the environment's build, with its commits and its listings, or why there is none."""
    log.info("resolve: %s", name)
    environment = selection.suite.environments[name]
    code = selected_code(selection, name)
    if skipped := skipped_pin(name, environment):
        return skipped
    try:
        pin = _pin_of(name, environment, folder, in_pod)
        pool = WorkerPool(name, pin, environment, folder, code)
        workplace = pool.workplace
        installed: tuple[str, ...] = ()
        # A lock or an image cannot change, and a suite that installs packages means to.
        if pin.lock is None and not in_pod and "install" not in code.words:
            installed = workplace.installed()
    except Unavailable:
        raise
    except (StepFailed, OSError) as error:
        cause = scrub(str(error), environment.env)
        check_cause(f"environment {name}: {cause}", folder)
        log.error("environment %s: %s", name, cause)
        return Pin(environment=name, error=cause)
    if workplace.layout:
        _log_layout(name, workplace.layout, is_of_checkout)
    with pool:
        listings = _list_cases(selection, pool)
    found = {"installed": installed, "borrowed": workplace.borrowed, "listings": listings}
    return pin.model_copy(update=found)


def _pin_of(name: str, environment: Environment, folder: Path, in_pod: bool) -> Pin:
    commits = {
        repository_name: pin_repository(repository, folder)
        for repository_name, repository in environment.repositories.items()
    }
    if in_pod:
        pin = pin_in_image(name, environment, folder)
    elif environment.packages is None:
        pin = pin_environment(name, environment, folder)
    else:
        projects = project_files(environment, commits, folder)
        pin = pin_environment(name, environment, folder, projects)
    return pin.model_copy(update={"commits": commits})


def _list_cases(selection: Selection, pool: WorkerPool) -> dict[str, Listing]:
    """Return what the environment's benchmarks hold. Each is asked with one case's params."""
    params = {
        case.benchmark: case.params for case in selection.cases if case.environment == pool.name
    }
    by_kind: dict[type[Benchmark], list[tuple[Benchmark, Params]]] = defaultdict(list)
    for benchmark in selection.suite.benchmarks:
        if benchmark.NEEDS_LISTING and benchmark.name in params:
            by_kind[type(benchmark)].append((benchmark, params[benchmark.name]))
    listings: dict[str, Listing] = {}
    for kind, wanted in by_kind.items():
        listings |= kind.list_cases(pool, wanted)
    return listings


def _log_layout(name: str, layout: Layout, is_of_checkout: bool) -> None:
    """Say how what runs differs from what the user sees in the suite's folder."""
    if layout.repository:
        log.info("%s: trials run in a copy of the pinned commit of %s", name, layout.repository)
        if borrowed := [str(loan.path) for loan in layout.loans]:
            log.info("%s: taken from the working tree: %s", name, listed(borrowed))
    if layout.uncommitted and not is_of_checkout:  # there, the other side has them
        log.warning("%s: uncommitted edits are not measured: %s", name, listed(layout.uncommitted))
    if hidden := sorted(map(str, layout.hidden | set(layout.replaced))):
        log.warning("%s: trials get the pinned code in place of %s", name, listed(hidden))
