import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress


def import_results(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="Files, or folders of them.")],
    date: Annotated[
        str | None,
        Option(
            metavar="YYYY-MM-DD|modified",
            help="For files that record none: a date or time, or each file's modification time.",
        ),
    ] = None,
    hardware: Annotated[
        str | None,
        Option(
            metavar="this|NAME",
            help="For files that record none: this machine, or such as '8 x NVIDIA H100 PCIe'.",
        ),
    ] = None,
    params: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A param that the files omit. Repeatable."),
    ] = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Add old results of PerfZero, AWS's runner, opperf, benchmarker or P3 to the history."""
    from benchmark_ops.compat.importing.entries import Given, params_in
    from benchmark_ops.compat.importing.importer import import_files
    from benchmark_ops.compat.importing.notes import notes_on
    from benchmark_ops.report.text import printable
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.storage.warehouse import open_warehouse

    given = Given(date, hardware, params_in(params or []))
    opened = open_store(store)
    outcome = import_files(paths, given, opened, open_warehouse(opened, warehouse))
    print(
        f"Results imported: {len(outcome.added)}, in runs: {outcome.runs}. "
        f"Already in the history: {len(outcome.found) - len(outcome.added)}."
    )
    for note in notes_on(outcome):
        print(printable(note), file=sys.stderr)
