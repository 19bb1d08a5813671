import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.errors import BadInput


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
    from datetime import UTC, datetime

    from benchmark_ops.compat.importing.entries import Given, hardware_of
    from benchmark_ops.compat.importing.importer import import_files
    from benchmark_ops.redaction import is_credential, is_secret
    from benchmark_ops.report.text import printable
    from benchmark_ops.schema.yaml_file import scalar
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.storage.warehouse import open_warehouse
    from benchmark_ops.suite.selection import key_values

    pairs = key_values(params or [], "--set")
    for key, value in pairs.items():
        if is_secret(key) or is_credential(key, value):
            raise BadInput(f"--set: {key} is named like a secret, and params are stored")
    given = Given(date, hardware, {key: scalar(value) for key, value in pairs.items()})
    opened = open_store(store)
    found, added, runs, ignored = import_files(
        paths, given, opened, open_warehouse(opened, warehouse)
    )
    print(
        f"Results imported: {len(added)}, in runs: {runs}. "
        f"Already in the history: {len(found) - len(added)}."
    )
    notes = []
    if ignored:
        notes.append(f"Files that hold no results: {len(ignored)}, such as {ignored[0]}")
    if unplaced := [entry for entry in added if not hardware_of(entry.result)]:
        notes.append(
            f"Results that name no hardware, and so join no machine's series: {len(unplaced)}, "
            f"as in {unplaced[0].file}. To place them, import again with --hardware this|NAME."
        )
    oldest = min((entry.started for entry in added if entry.started), default=None)
    if oldest and (days := (datetime.now(UTC) - oldest).days + 2) > 90:
        notes.append(f"To see them all: benchmark-ops query trend --days {days}")
    for note in notes:
        print(printable(note), file=sys.stderr)
