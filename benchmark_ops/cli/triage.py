"""The commands that correct a suite's history."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import Only, StoreAddress, WarehouseAddress
from benchmark_ops.errors import Unavailable

if TYPE_CHECKING:
    from benchmark_ops.records import Change

Suite = Annotated[str, Argument(metavar="SUITE", help="A suite's file or its name.")]
Changes = Annotated[
    list[str] | None,
    Argument(metavar="[CHANGE…]", help="Ids of changes or findings, or globs of benchmarks."),
]
RunId = Annotated[str, Argument(metavar="RUN_ID")]
MetricName = Annotated[str | None, Option(metavar="NAME", help="Only this metric.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only list them.")]
_REASON = Option(metavar="TEXT", help="Stored with the decision.")
Reason = Annotated[str, _REASON]
OptionalReason = Annotated[str | None, _REASON]


def accept(
    suite: Suite,
    changes: Changes = None,
    only: Only = None,
    metric: MetricName = None,
    reason: OptionalReason = None,
    dry_run: DryRun = False,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Accept open regressions, by default all of the suite's: their level is the new baseline."""
    desk = _Desk(suite, store, warehouse)
    chosen = desk.triage.open_changes([*(changes or ()), *(only or ())], metric)
    if dry_run:
        _print_changes("open", chosen)
        return
    id = desk.triage.accept(chosen, reason)
    _print_changes("accepted", chosen)
    desk.conclude(id)


def dismiss(
    suite: Suite,
    reason: Reason,
    changes: Changes = None,
    metric: MetricName = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Close open regressions as false alerts, by default all of the suite's. The baseline stays."""
    desk = _Desk(suite, store, warehouse)
    chosen = desk.triage.open_changes(changes or (), metric)
    id = desk.triage.dismiss(chosen, reason)
    _print_changes("dismissed", chosen)
    desk.conclude(id)


def exclude(
    suite: Suite,
    run_id: RunId,
    reason: Reason,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Leave a run out of trends and baselines, with the changes that rest on it."""
    desk = _Desk(suite, store, warehouse)
    id = desk.triage.exclude(run_id, reason)
    print(f"excluded run {run_id}")
    desk.conclude(id)


def note(
    suite: Suite,
    run_id: RunId,
    text: Annotated[str, Argument(metavar="TEXT")],
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Annotate a night. The page shows the note on that night, and on each trend."""
    desk = _Desk(suite, store, warehouse)
    id = desk.triage.note(run_id, text)
    print(f"noted on run {run_id}")
    desk.conclude(id)


def undo(
    suite: Suite,
    decision: Annotated[str, Argument(metavar="DECISION", help="Its id.")],
    reason: OptionalReason = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Take back an accept, a dismiss, an exclude or a note."""
    desk = _Desk(suite, store, warehouse)
    desk.triage.undo(decision, reason)
    print(f"undid {decision}")
    desk.load_warehouse()


class _Desk:
    """What each of these commands opens before it decides, and does afterwards."""

    def __init__(self, suite: str, store: str | None, warehouse: str | None) -> None:
        import getpass
        from pathlib import Path

        from benchmark_ops.pipeline.triage import Triage
        from benchmark_ops.storage.store import open_store
        from benchmark_ops.storage.warehouse import open_warehouse
        from benchmark_ops.suite.loading import load_suite

        opened = open_store(store)
        name = load_suite(Path(suite)).name if Path(suite).is_file() else suite
        self.triage: Triage = Triage(opened, name, getpass.getuser())
        self._warehouse = open_warehouse(opened, warehouse)
        given = {"--store": store and opened.address, "--warehouse": warehouse}
        self._options = [f"{option}={value}" for option, value in given.items() if value]

    def conclude(self, id: str) -> None:
        command = shlex.join(["benchmark-ops", "undo", self.triage.suite, id, *self._options])
        print(f"To take it back: {command}", file=sys.stderr)
        self.load_warehouse()

    def load_warehouse(self) -> None:
        try:
            self._warehouse.load_ledgers()
        except Unavailable as error:
            later = "the decision is in force, and the next run publishes it"
            raise Unavailable(f"{error}\n{later}") from None


def _print_changes(state: str, changes: list["Change"]) -> None:
    from benchmark_ops.report.findings import change_line
    from benchmark_ops.report.text import printable

    for change in changes:
        print(printable(f"{state} {change.id}: {change_line(change)}"))
