from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.errors import BadInput, StepFailed


def opperf(
    ctx_name: Annotated[str, Option("--ctx", metavar="cpu|gpu|gpu(N)")] = "cpu",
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
    framework: Literal["mxnet", "pytorch", "tensorflow"] = "mxnet",
    python: Annotated[str | None, Option(help="An interpreter that has the framework.")] = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Time operators, with the flags and files of MXNet's opperf."""
    from benchmark_ops.cli.translated import flag_at, run_translated
    from benchmark_ops.compat.opperf.flags import to_suite
    from benchmark_ops.compat.opperf.result_files import to_file

    file = output_file or Path(f"{framework}_operator_benchmarks.{output_format}")
    if file.exists() or not file.parent.is_dir():
        raise BadInput(f"{file} already exists" if file.exists() else f"{file.parent} is no folder")
    names = [name.strip() for given in operators or ["all"] for name in given.split(",")]
    suite = to_suite(
        framework, python, names, ctx_name, {"dtype": dtype, "warmup": warmup, "runs": runs}
    )
    with run_translated(suite, flag_at, store, warehouse) as (_, summary):
        file.write_text(to_file(summary, output_format, profiler))
        timed = sum(result.status == "ok" for result in summary.results)
        print(f"Timed {timed} of {len(summary.results)} cases: {file}")
    if not timed:
        raise StepFailed(f"nothing was timed: {summary.results[0].cause}")
