import sys
from typing import Annotated

import typer
from typer import Option

from benchmark_ops.cli.arguments import StoreAddress
from benchmark_ops.errors import BadInput


def prune(
    older_than: Annotated[str, Option(metavar="DAYS", help="Such as 90 or 90d.")] = "90d",
    suite: Annotated[str | None, Option(metavar="NAME", help="Only this suite's.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Drop them without asking.")] = False,
    store: StoreAddress = None,
) -> None:
    """Show the old traces, logs and stored pages, and then drop them. Results always stay."""
    import re
    from concurrent.futures import ThreadPoolExecutor
    from datetime import UTC, datetime, timedelta

    from benchmark_ops.report.numbers import quantity
    from benchmark_ops.storage.pruning import Prunable, prunable
    from benchmark_ops.storage.store import open_store

    if not (days := re.fullmatch(r"(\d{1,5})d?", older_than.lower())):
        raise BadInput(f"--older-than is a number of days, such as 90d, not {older_than!r}")
    if suite and not re.fullmatch(r"\w[\w.-]*", suite):
        raise BadInput(f"--suite is a suite's name, not {suite!r}")
    opened, before = open_store(store), datetime.now(UTC) - timedelta(int(days[1]))
    groups: dict[tuple[str, str], list[Prunable]] = {}
    for file in prunable(opened, before, suite):
        groups.setdefault((file.key.split("/")[1], file.kind), []).append(file)
    since = f"from before {before:%Y-%m-%d %H:%M} UTC in {opened.address}"
    print(f"Files {since}:" if groups else f"There is nothing to drop {since}.")
    for (name, kind), files in sorted(groups.items()):
        print(f"  {name}: {len(files):,} {kind}, {quantity(sum(it.size for it in files), 'B', 3)}")
    if groups and (yes or (sys.stdin.isatty() and typer.confirm("Drop them?"))):
        keys = [file.key for files in groups.values() for file in files]
        with ThreadPoolExecutor(8) as pool:
            print(f"Dropped {len(list(pool.map(opened.delete, keys))):,} files.")
    elif groups:
        print("Nothing was dropped; --yes drops them.")
