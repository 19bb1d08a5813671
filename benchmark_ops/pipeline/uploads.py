"""Hands a summary to users' own functions, each in a process of its own."""

import logging

from benchmark_ops.pipeline.execution.suite_folder import suite_folder
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Summary
from benchmark_ops.runtime.environments import pin_environment
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.worker_pool import Parent, WorkerPool
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT, Environment
from benchmark_ops.storage.runs import Run, path_name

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
    with WorkerPool(DEFAULT_ENVIRONMENT, pin, environment, folder) as pool:
        for name in pending:
            if cause := call_upload(pool, name, summary.model_dump(mode="json")):
                causes.append(cause)
            else:
                run.store.create(f"{run.folder}/{marks[name]}", b"")
    return causes


def call_upload(pool: WorkerPool, function: str, summary: object) -> str | None:
    log.info("upload: %s", function)
    job = {"session": "python.calls", "target": function}
    try:
        with (
            pool.trial_context(Parent(), range(0)) as context,
            Trial(context, job, _UPLOAD_SECONDS) as trial,
        ):
            trial.ask()
            trial.ask({"do": "upload", "summary": summary})
            trial.finish()
    except CaseFailed as failure:
        return pool.scrub(f"the upload {function} failed: {failure}")
    return None
