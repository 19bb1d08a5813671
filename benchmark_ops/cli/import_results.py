import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress


def import_results(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="Files, or folders of them.")],
    suite: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="The suite whose series they continue. Else the tool's."),
    ] = None,
    benchmark: Annotated[
        str | None,
        Option(metavar="NAME", help="Its benchmark, if several are of the files' kind."),
    ] = None,
    environment: Annotated[
        str | None, Option(metavar="ENV", help="Its environment, if there are several.")
    ] = None,
    commit: Annotated[
        str | None, Option(metavar="HASH", help="For files that record none.")
    ] = None,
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
            help="Where they were measured: this machine, or such as '8 x NVIDIA H100 PCIe'.",
        ),
    ] = None,
    params: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A param that the files omit. Repeatable."),
    ] = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Add other tools' result files, or a plain table, to the history."""
    from benchmark_ops.compat.importing.entries import Given, params_in
    from benchmark_ops.compat.importing.importer import import_files
    from benchmark_ops.compat.importing.notes import notes_on
    from benchmark_ops.report.text import printable
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.storage.warehouse import open_warehouse

    given = Given(date, hardware, params_in(params or []), suite, benchmark, environment, commit)
    opened = open_store(store)
    outcome = import_files(paths, given, opened, open_warehouse(opened, warehouse))
    print(
        f"Results imported: {len(outcome.added)}, in runs: {outcome.runs}. "
        f"Already in the history: {len(outcome.found) - len(outcome.added)}."
    )
    for note in notes_on(outcome):
        print(printable(note), file=sys.stderr)
