from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.cli.translated import run_tool


def opperf(
    ctx: Annotated[str, Option("--ctx", metavar="cpu|gpu|gpu(N)")] = "cpu",
    dtype: str = "float32",
    output_format: Annotated[
        Literal["json", "md", "csv"], Option("--output-format", "-f")
    ] = "json",
    output_file: Annotated[
        Path | None,
        Option("--output-file", "-o", help="By default FRAMEWORK_operator_benchmarks.FORMAT."),
    ] = None,
    profiler: Annotated[
        Literal["native", "python"],
        Option("--profiler", "-p", help="Which of opperf's layouts to write."),
    ] = "native",
    warmup: Annotated[
        int | None, Option("--warmup", "-w", min=0, help="Calls before each trial.")
    ] = None,
    runs: Annotated[int | None, Option("--runs", "-r", min=1, help="Timed calls, in all.")] = None,
    operators: Annotated[
        list[str] | None, Option(help="Names, globs or categories, with commas or repeated.")
    ] = None,
    framework: Literal["mxnet", "pytorch", "tensorflow", "jax"] = "mxnet",
    python: Annotated[str | None, Option(help="An interpreter that has the framework.")] = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Time operators, with the flags and files of MXNet's opperf."""
    run_tool("opperf", locals())
