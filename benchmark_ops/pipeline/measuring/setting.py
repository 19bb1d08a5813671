"""Gathers what was prepared for a case, and picks the subject that measures it."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.commands import CommandSubject
from benchmark_ops.measure.contender import Contender
from benchmark_ops.measure.distributed.hosts import Hosts
from benchmark_ops.measure.models import ModelSubject
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.python.subject import PythonSubject
from benchmark_ops.measure.subjects import Setting
from benchmark_ops.measure.surroundings import Surroundings
from benchmark_ops.pipeline.measuring.findings import check_gpus
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Dataset
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import gpus_needed, needs_of
from benchmark_ops.suite.datasets import Need, source_named


@contextmanager
def contender(
    run: Run, case: Case, bench: Bench, hosts: Hosts, is_extra: bool = False
) -> Iterator[Contender]:
    """Raises `CaseFailed` if the case cannot start. Extra trials leave the user's folders alone."""
    # Before the data is looked for: none was staged for a case that lacks its GPUs.
    check_gpus(run, bench, range(gpus_needed(run.suite, case)))
    setting = setting_of(run, case, bench, hosts)
    if is_extra:
        options = setting.benchmark.perfzero.model_copy(
            update={"output_dir": None, "execution_id": None}
        )
        quiet = setting.benchmark.model_copy(update={"transcripts": None, "perfzero": options})
        setting = dataclasses.replace(setting, benchmark=quiet)
    subject = subject_for(setting)
    check_gpus(run, bench, subject.gpus)
    with bench.rig(subject.parent, subject.gpus) as rig:
        around = Surroundings(setting, rig, rig.worker.folder)
        yield Contender(bench, setting, subject, rig, around)


def subject_for(setting: Setting) -> ModelSubject | PythonSubject | CommandSubject:
    if setting.benchmark.model:
        return ModelSubject(setting)
    return PythonSubject(setting) if setting.benchmark.python else CommandSubject(setting)


def setting_of(run: Run, case: Case, bench: Bench, hosts: Hosts) -> Setting:
    suite = selection_of(run).suite
    data, weights = needs_of(suite, case)
    source = data and source_named(suite.datasets, data.name, data.split)
    setting = Setting(
        suite.benchmark[case.benchmark],
        bench.environment,
        case,
        hosts,
        dataset=_staged(run, data) if data else None,
        weights=_staged(run, weights) if weights else None,
        mounts=tuple(str(bench.folder / mount) for mount in source.mounts) if source else (),
        folder=bench.folder,
        listing=bench.pin.listings.get(case.benchmark) if bench.pin else None,
    )
    for folder in setting.data_folders():
        if not Path(folder).exists():
            raise CaseFailed("failed", f"data set {data}: there is no {folder}")
    return setting


def _staged(run: Run, need: Need) -> Dataset:
    staging = run.stagings(need).latest
    if not staging or not staging.dataset:
        raise CaseFailed("failed", f"data set {need}: {staging.error if staging else 'not staged'}")
    return staging.dataset
