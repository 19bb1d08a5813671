from typing import Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import Only, StoreAddress
from benchmark_ops.errors import BadInput


def accept(
    suite: Annotated[str, Argument(metavar="SUITE", help="A suite's file or its name.")],
    changes: Annotated[
        list[str] | None,
        Argument(metavar="[CHANGE…]", help="Ids of changes or findings, or benchmarks' names."),
    ] = None,
    only: Only = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="Only this metric.")] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Stored with the decision.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list them.")] = False,
    store: StoreAddress = None,
) -> None:
    """Accept open regressions, by default all of the suite's: their level is the new baseline."""
    import fnmatch
    import getpass
    from pathlib import Path

    from benchmark_ops.records import Change
    from benchmark_ops.regressions import open_regressions
    from benchmark_ops.regressions.history import History
    from benchmark_ops.report.findings import change_line
    from benchmark_ops.report.text import printable
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.suite.loading import load_suite

    opened, wanted = open_store(store), [*(changes or ()), *(only or ())]
    name = load_suite(Path(suite)).name if Path(suite).is_file() else suite
    still_open = open_regressions.open_changes(opened, name, History(opened, name).changes)
    candidates = [change for change in still_open if metric in (None, change.metric)]
    chosen: dict[str, Change] = {}
    for word in wanted or ["*"]:
        found = {
            it.id: it
            for it in candidates
            if word in (it.id, it.finding, it.benchmark) or fnmatch.fnmatchcase(it.benchmark, word)
        }
        if not found:
            such = f" that matches {word!r}" if wanted else " of that metric" if metric else ""
            raise BadInput(f"{name} has no open change{such} in {opened.address}")
        chosen |= found
    if not dry_run:
        open_regressions.accept(opened, name, list(chosen.values()), getpass.getuser(), reason)
    for change in chosen.values():
        print(printable(f"{'open' if dry_run else 'accepted'} {change.id}: {change_line(change)}"))
