"""The `benchmark-ops` command. Each command imports what it needs when it runs, to start fast."""

import signal
import sys

import typer

from benchmark_ops.cli import (
    accept,
    aws,
    benchmarker,
    bisect,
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
for command in (
    run.run,
    plan.plan,
    report.report,
    init.init,
    local_airflow.airflow,
    compare.compare,
    bisect.bisect,
    accept.accept,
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


def main() -> None:
    # So that clean-up runs, and because a container's first process would ignore the signal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="benchmark-ops")
    except (BadInput, StepFailed, OSError) as error:
        from benchmark_ops.redaction import scrub
        from benchmark_ops.report.text import printable

        print(f"error: {printable(scrub(str(error), {}))}", file=sys.stderr)
        sys.exit({BadInput: 2, Regression: 3}.get(type(error), 1))
