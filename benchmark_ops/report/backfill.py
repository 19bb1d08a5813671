"""A backfill, for a terminal and for a program."""

from datetime import UTC, datetime
from typing import Any

from benchmark_ops.records import Summary
from benchmark_ops.report.findings import tally
from benchmark_ops.report.numbers import counted, outcome
from benchmark_ops.report.terminal import console, new_table, print_findings
from benchmark_ops.report.text import printable
from benchmark_ops.runtime.repositories.ranges import LoggedCommit

Measured = list[tuple[LoggedCommit, Summary]]

_SHOWN_DIGITS = 12
_LONGEST_SUBJECT = 50


def backfill_as_json(measured: Measured) -> dict[str, Any]:
    return {
        "runs": [
            {"commit": commit.hash, **summary.model_dump(mode="json")}
            for commit, summary in measured
        ],
        "changes": [
            change.model_dump(mode="json") for _, summary in measured for change in summary.changes
        ],
    }


def print_backfill(measured: Measured) -> None:
    out, table = console(), new_table()
    for heading in ("commit", "date", "subject", "result", "step"):
        table.add_column(heading, overflow="fold")
    for commit, summary in measured:
        names = [commit.hash[:_SHOWN_DIGITS], f"{commit.date:%Y-%m-%d}"]
        cells = [commit.subject[:_LONGEST_SUBJECT], _result_of(summary), tally(summary.changes)]
        table.add_row(*names, *map(printable, cells))
    out.print(table, "")
    changes = [change for _, summary in measured for change in summary.changes]
    for _, summary in measured:
        print_findings(out, summary.changes)
    coarse = sum(bool(summary.coarse_series or summary.unsettled) for _, summary in measured[1:])
    if coarse:
        commits = counted(coarse, "commit", "commits")
        out.print(f"At {commits}, a small step could have passed unseen.", soft_wrap=True)
    first = measured[0][1]
    days = (datetime.now(UTC) - first.started).days + 1
    out.print(f"{len(measured)} commits: {tally(changes) or 'no step'}.", style="bold")
    query = f"benchmark-ops query trend --suite {first.suite} --days {days}"
    out.print(f"To see their history: {query}", soft_wrap=True)


def _result_of(summary: Summary) -> str:
    if len(summary.results) == 1:
        return outcome(summary.results[0])
    count = sum(result.status == "ok" for result in summary.results)
    return f"{count} of {len(summary.results)} cases ok"
