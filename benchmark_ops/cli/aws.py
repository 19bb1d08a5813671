import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.errors import BadInput, StepFailed


def aws(
    task_name: Annotated[str, Option(help="A task of the template, or a name for your command.")],
    framework: Annotated[str | None, Option(help="Begins each key of the result.")] = None,
    metrics_suffix: Annotated[str | None, Option(help="Ends each key of the result.")] = None,
    command_to_execute: Annotated[str | None, Option(help="A shell command to measure.")] = None,
    metrics_policy: Annotated[
        str | None, Option(help="The template's section with the metrics for that command.")
    ] = None,
    metrics_template: Path = Path("task_config_template.cfg"),
    num_gpus: Annotated[int | None, Option(min=0, max=1024)] = None,
    epochs: Annotated[int | None, Option(min=0, help="Replaces a task's --epochs N.")] = None,
    kvstore: Annotated[str | None, Option(help="Replaces a task's --kvstore device.")] = None,
    dtype: Annotated[str | None, Option(help="Replaces a task's --dtype float32.")] = None,
    data_set: Annotated[str | None, Option(help="Such as imagenet or imagenet-480px-q95.")] = None,
    data_source: Annotated[
        str | None, Option(metavar="URI", help="Your ImageNet, to stage --data-set from.")
    ] = None,
    python: Annotated[
        str | None, Option(help="The command's `python`. By default the one on PATH.")
    ] = None,
    trials: Annotated[int, Option(min=1)] = 1,
    timeout: Annotated[str, Option(help="For one trial.")] = "3d",
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Run a task, with the flags and files of AWS's deeplearning-benchmark."""
    from benchmark_ops.cli.translated import run_translated
    from benchmark_ops.compat.aws.flags import Flags, to_suite
    from benchmark_ops.compat.aws.imagenet import provide
    from benchmark_ops.compat.aws.result_files import RESULT_FILE, write_files
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.report.text import printable
    from benchmark_ops.suite.loading import check_suite

    if not task_name.strip() or "/" in task_name:
        raise BadInput("--task-name also names the log file, so it needs a name without '/'")
    show_progress(sys.stderr)
    flags = Flags(
        task_name=task_name,
        metrics_template=metrics_template,
        framework=framework,
        metrics_policy=metrics_policy,
        metrics_suffix=metrics_suffix,
        num_gpus=num_gpus,
        command_to_execute=command_to_execute,
        data_set=data_set,
        epochs=epochs,
        kvstore=kvstore,
        dtype=dtype,
        python=python,
        trials=trials,
        timeout=timeout,
    )
    suite, where = to_suite(flags)
    check_suite(suite, where)  # before hours of staging
    provide(data_set, data_source)
    RESULT_FILE.unlink(missing_ok=True)  # or a failure would leave the last run's numbers
    with run_translated(suite, where, store, warehouse) as (run, summary):
        [result] = summary.results
        figures = write_files(run, result, Path(f"{task_name}.log"), metrics_suffix)
        for key, value in figures.items():
            print(printable(f"{key}: {value}"))
    if result.status == "skipped":
        raise StepFailed(f"nothing was run: {result.cause}")
