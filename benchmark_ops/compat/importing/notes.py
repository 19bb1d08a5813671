"""What `import` tells its user, beyond the counts."""

from datetime import UTC, datetime

from benchmark_ops.compat.importing.importer import Outcome
from benchmark_ops.errors import listed

_DAYS_IN_A_TREND = 90  # what `query trend` shows by default


def notes_on(outcome: Outcome) -> list[str]:
    notes = []
    joined = {
        f"{entry.result.benchmark} [{entry.result.environment}]"
        for entry in outcome.added
        if entry.is_joined and entry.old.origin and entry.old.origin.kind
    }
    if joined:
        notes.append(f"They went to {listed(sorted(joined))}.")
    if outcome.ignored:
        notes.append(
            f"Files that hold no results: {len(outcome.ignored)}, such as {outcome.ignored[0]}"
        )
    unplaced = [entry for entry in outcome.added if not entry.result.hardware]
    if unplaced:
        notes.append(
            f"Results that name no hardware, and so join no machine's series: {len(unplaced)}, "
            f"as in {unplaced[0].file}. To place them, import again with --hardware this|NAME."
        )
    unjoined = {entry.result.benchmark for entry in outcome.added if not entry.is_joined}
    if unjoined:
        notes.append(
            f"The suite is not known to have {listed(sorted(unjoined))}, so they continue no "
            "series. If it should, check their names, or import again with --suite FILE."
        )
    if outcome.side_by_side and outcome.added:
        notes.append(
            f"These measured the same commits, so each has series of its own: "
            f"{listed(sorted(outcome.side_by_side))}. To continue the suite's with one of them, "
            "import its files again with --environment NAME."
        )
    starts = [entry.started for entry in outcome.added if entry.started]
    if starts:
        days = (datetime.now(UTC) - min(starts)).days + 2  # with a part of a day at either end
        if days > _DAYS_IN_A_TREND:
            notes.append(f"To see them all: benchmark-ops query trend --days {days}")
    return notes
