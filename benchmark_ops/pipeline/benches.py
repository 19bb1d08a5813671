"""A bench for one of a run's environments."""

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.code.suite_code import selected_code
from benchmark_ops.pipeline.one_version import FileWatch
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.pipeline.suite_folder import suite_folder
from benchmark_ops.records import Pin
from benchmark_ops.storage.runs import Run


def bench_of(run: Run, name: str, pin: Pin | None) -> Bench:
    """Return a bench that runs what is pinned, and refuses to go on after an edit."""
    selection = selection_of(run)
    code = selected_code(selection, name)
    unedited = None
    if code.text and not run.request.on_cluster:  # a pod's copy of the folder is fixed
        unedited = FileWatch(run).unedited
    return Bench(name, pin, selection.suite.environments[name], suite_folder(run), code, unedited)
