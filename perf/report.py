"""The page for a year of nights, and for ten times as many series."""

import shutil
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.parquet import table_key, write_tables
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.runs import Run
from perf import TOOL, Figure, quietly, seconds

NIGHTS = 365


def figures(scratch: Path) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    for series, targets in ((2000, ("10 s, 15 MB", "2 s")), (20_000, ("", ""))):
        store, file = scratch / f"store-{series}", scratch / f"{series}.html"
        write_year(FolderStore(store), series)
        took = seconds(lambda: quietly(TOOL, "report", "--store", store, "-o", file), 3)  # noqa: B023
        size = f"{took:.1f} s, {file.stat().st_size / 1e6:.1f} MB"
        yield Figure(
            f"building {series:,} series × {NIGHTS}", size, "the whole command", targets[0]
        )
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            times = []
            for act, shown in (
                (lambda: page.goto(file.as_uri()), "h1"),  # noqa: B023
                (lambda: page.click("text=Trends"), ".tile"),  # noqa: B023
                (lambda: page.click(".tile"), ".chart svg"),  # noqa: B023
            ):
                started = time.perf_counter()
                act()
                page.wait_for_selector(shown)
                times.append(time.perf_counter() - started)
        later = f"then the grid in {times[1]:.2f} s, and a series in {times[2]:.2f} s"
        yield Figure("until it is usable", f"{times[0]:.2f} s", later, targets[1])


def write_year(store: FolderStore, series: int) -> None:
    """One night's tables, and copies of them with other dates and values."""
    from tests.history import night, result

    last = night(0, *(result(f"b{n // 20}", 100 + n, params={"n": n % 20}) for n in range(series)))
    Run(store, last.suite, last.run_id).summaries().add(last)
    write_tables(store, last)
    draw, root = np.random.default_rng(0), Path(store.address)
    for name in ("results", "metrics", "runs"):
        table = pq.read_table(root / table_key(name, last))
        for ago in range(1, NIGHTS):
            facts = {"run_id": f"night-{ago}", "started": last.started - timedelta(days=ago)}
            own = facts | {"publication": publication_id(last.model_copy(update=facts))}
            columns = {key: pa.repeat(value, len(table)) for key, value in own.items()}
            if name == "metrics":
                values = table["value"].to_numpy() * draw.normal(1, 0.02, series)
                reach = values * draw.uniform(0.005, 0.02, series)
                columns |= {"value": values, "low": values - reach, "high": values + 0.8 * reach}
            copy = pa.table(
                {key: columns.get(key, table[key]) for key in table.column_names}, table.schema
            )
            pq.write_table(
                copy, root / table_key(name, last.model_copy(update=facts)), compression="zstd"
            )
