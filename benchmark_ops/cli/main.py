"""The `benchmark-ops` command. Each command imports what it needs when it runs, to start fast."""

import atexit
import gc
import os
import signal
import sys
import threading
from typing import Annotated, Any, NoReturn

import typer

from benchmark_ops.cli import (
    aws,
    backfill,
    benchmarker,
    bisect,
    check,
    compare,
    detect,
    import_results,
    init,
    local_airflow,
    opperf,
    p3,
    perfzero,
    plan,
    prune,
    publish,
    query,
    report,
    run,
    schema,
    stage,
    step,
    trace,
    triage,
)
from benchmark_ops.errors import BadInput, Regression, StepFailed

app = typer.Typer(
    help="Benchmarks ML frameworks, and keeps their trends.",
    epilog="Exit status: 0 all well; 1 a case or a step failed; 2 bad input, nothing was run; "
    "3 a regression.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        import importlib.metadata

        print(f"benchmark-ops {importlib.metadata.version('benchmark-ops')}")
        raise typer.Exit


@app.callback()
def _shared_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for command in (
    run.run,
    plan.plan,
    check.check,
    report.report,
    init.init,
    local_airflow.airflow,
    compare.compare,
    bisect.bisect,
    backfill.backfill,
    triage.accept,
    triage.dismiss,
    triage.exclude,
    triage.note,
    triage.undo,
    detect.detect,
    stage.stage,
    query.query,
    publish.publish,
    prune.prune,
    trace.trace,
    schema.schema,
    opperf.opperf,
    perfzero.perfzero,
    aws.aws,
    benchmarker.benchmarker,
    p3.p3,
):
    app.command()(command)
app.command("import")(import_results.import_results)
app.command(hidden=True)(step.step)
app.command(hidden=True)(check.check_pod)


_INTERRUPTS = (signal.SIGINT, signal.SIGTERM)


def main() -> None:
    sys.excepthook = _show_traceback
    atexit.register(gc.freeze)  # collecting the libraries' objects would delay the exit by 0.3 s
    received = _raise_on_signals()
    try:
        app(prog_name="benchmark-ops")
    except BaseException as error:
        # From here on there is nothing to clean up, so another signal may simply end us.
        for number in _INTERRUPTS:
            signal.signal(number, signal.SIG_DFL)
        if received:  # whatever a library has turned it into on the way
            _leave("interrupted", error, 128 + received[0])
        if isinstance(error, BadInput | StepFailed | OSError):
            _leave(f"error: {error}", error, {BadInput: 2, Regression: 3}.get(type(error), 1))
        raise


def _raise_on_signals() -> list[int]:
    """So that clean-up runs, and because a container's first process would ignore SIGTERM."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def again(lost: Any) -> None:
        """Python drops what is raised inside a finalizer, and the run would go on."""
        if not received:
            sys.__unraisablehook__(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt | SystemExit):
            threading.Timer(0.01, os.kill, (os.getpid(), received[0])).start()

    for number in _INTERRUPTS:
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    sys.unraisablehook = again
    return received


def _show_traceback(_kind: object, error: BaseException, _frames: object) -> None:
    """Without secrets, since Kubernetes stores the end of a pod's log, cut at any byte."""
    import traceback

    from benchmark_ops.redaction import scrub

    sys.stderr.write(scrub("".join(traceback.format_exception(error)), {}))


def _leave(message: str, error: BaseException | None, status: int) -> NoReturn:
    from benchmark_ops.redaction import scrub
    from benchmark_ops.report.text import printable

    lines = [message]
    while error:  # Typer wraps an interrupt, which may carry a note on how to resume
        lines += getattr(error, "__notes__", [])
        error = error.__context__
    print(printable(scrub("\n".join(lines), {})), file=sys.stderr)
    sys.exit(status)
