from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress
from benchmark_ops.errors import BadInput


def report(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE")] = Path("report.html"),
    suite: Annotated[str | None, Option(metavar="NAME", help="Only this suite.")] = None,
    run_id: Annotated[
        str | None, Option(metavar="ID", help="Open on this run, with its cases' details.")
    ] = None,
    runs: Annotated[int, Option(min=1, help="How many runs of each suite to include.")] = 400,
    store: StoreAddress = None,
) -> None:
    """Write the morning page, as one HTML file that needs no network."""
    from benchmark_ops.report.page.document import build_report
    from benchmark_ops.storage.store import open_store

    if output.is_dir():
        raise BadInput(f"{output} is a folder: name a file")
    page = build_report(open_store(store), suite, run_id, runs=runs)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8")
    print(output)
