"""What `import` tells its user, beyond the counts."""

from datetime import UTC, datetime

from benchmark_ops.compat.importing.entries import hardware_of
from benchmark_ops.compat.importing.importer import Outcome

_DAYS_IN_A_TREND = 90  # what `query trend` shows by default


def notes_on(outcome: Outcome) -> list[str]:
    notes = []
    if outcome.ignored:
        notes.append(
            f"Files that hold no results: {len(outcome.ignored)}, such as {outcome.ignored[0]}"
        )
    unplaced = [entry for entry in outcome.added if not hardware_of(entry.result)]
    if unplaced:
        notes.append(
            f"Results that name no hardware, and so join no machine's series: {len(unplaced)}, "
            f"as in {unplaced[0].file}. To place them, import again with --hardware this|NAME."
        )
    starts = [entry.started for entry in outcome.added if entry.started]
    if starts:
        days = (datetime.now(UTC) - min(starts)).days + 2  # with a part of a day at either end
        if days > _DAYS_IN_A_TREND:
            notes.append(f"To see them all: benchmark-ops query trend --days {days}")
    return notes
