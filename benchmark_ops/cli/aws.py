from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.cli.translated import run_tool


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
    run_tool("aws", locals())
