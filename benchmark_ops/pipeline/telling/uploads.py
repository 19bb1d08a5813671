"""Hands a summary to users' own functions, each in a process of its own."""

import logging

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.environments import pin_environment
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.processes.trial import Trial
from benchmark_ops.measure.subjects import Parent
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.pipeline.suite_folder import suite_folder
from benchmark_ops.records import Summary
from benchmark_ops.storage.runs import Run, path_name
from benchmark_ops.suite.schema import DEFAULT_ENVIRONMENT, Environment

log = logging.getLogger(__name__)

_UPLOAD_SECONDS = 600


def upload(run: Run, summary: Summary) -> list[str]:
    """Returns the failures' causes. A function that has had this summary is not called again."""
    marks = {name: f"uploads/{summary.revision}/{path_name(name)}" for name in run.suite.uploads}
    pending, causes = [name for name, mark in marks.items() if not run.exists(mark)], []
    if not pending:
        return []
    pin, folder = run.pins(DEFAULT_ENVIRONMENT).latest, suite_folder(run)
    if pin and not run.request.on_cluster:
        environment = selection_of(run).suite.environments[DEFAULT_ENVIRONMENT]
    else:
        pin = pin_environment(DEFAULT_ENVIRONMENT, environment := Environment(), folder)
    with Bench(DEFAULT_ENVIRONMENT, pin, environment, folder) as bench:
        for name in pending:
            if cause := call_upload(bench, name, summary.model_dump(mode="json")):
                causes.append(cause)
            else:
                run.store.create(f"{run.folder}/{marks[name]}", b"")
    return causes


def call_upload(bench: Bench, function: str, summary: object) -> str | None:
    log.info("upload: %s", function)
    job = {"session": "python.calls", "target": function}
    try:
        with bench.rig(Parent(), range(0)) as rig, Trial(rig, job, _UPLOAD_SECONDS) as trial:
            trial.ask()
            trial.ask({"do": "upload", "summary": summary})
            trial.finish()
    except CaseFailed as failure:
        return bench.scrub(f"the upload {function} failed: {failure}")
    return None
