import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="No file in it is overwritten.")],
    suite: Annotated[
        str | None,
        Option(metavar="FILE", help="Copy this suite, and the code it names. By default a sample."),
    ] = None,
) -> None:
    """Write an Airflow deployment for a suite of your own."""
    from benchmark_ops.airflow.deployment import SUITE, write_deployment

    for name in write_deployment(folder, suite):
        print(folder / name)
    if suite:
        print(f"\nCopy any other file that the suite needs to {(folder / SUITE).parent}.")
    print(f"\nRun it once:     benchmark-ops run {shlex.quote(str(folder / SUITE))}")
    print(f"Or in Airflow:   benchmark-ops airflow {shlex.quote(str(folder))}")
