"""What people have decided about a suite's history, less what they have undone."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from benchmark_ops.records import Change, Decision, DecisionKind
from benchmark_ops.storage.ledgers import DECISIONS
from benchmark_ops.storage.store import Store

_VOIDING: tuple[DecisionKind, ...] = ("dismiss", "exclude")


class Decisions:
    def __init__(self, store: Store, suite: str) -> None:
        entries = DECISIONS.entries(store, suite)
        self.by_id = {id: entry for id, entry in entries.items() if entry.kind != "undo"}
        self.undoings: dict[str, Decision] = {}  # by the id of what they undid
        for entry in entries.values():
            if entry.undoes:
                self.undoings.setdefault(entry.undoes, entry)

    def changes_with(self, *kinds: DecisionKind) -> set[str]:
        """Return the ids of the changes on which such a decision still has its effect."""
        ids: set[str] = set()
        for id, decision in self.by_id.items():
            if decision.kind in kinds:
                # An undoing names the changes that it leaves as they were.
                ids.update(self.undoings.get(id, decision).changes)
        return ids

    @cached_property
    def excluded_runs(self) -> set[str]:
        standing = [decision for id, decision in self.by_id.items() if id not in self.undoings]
        return {it.run_id for it in standing if it.kind == "exclude" and it.run_id}

    def is_void(self, change: Change) -> bool:
        """Return whether the change was dismissed, or rested on a run that is excluded."""
        return change.id in self._void

    def misjudged_times(self, change: Change) -> Iterator[tuple[datetime, datetime]]:
        """Yield the times between which its series was judged against what is not its baseline.

        That is from a void change until that was decided; or, once that is undone, in between.
        """
        for id, decision in self.by_id.items():
            if decision.kind in _VOIDING and change.id in decision.changes:
                undoing = self.undoings.get(id)
                if undoing and change.id not in undoing.changes:
                    yield decision.at, undoing.at
                else:
                    yield change.first_bad_started, decision.at

    @cached_property
    def _void(self) -> set[str]:
        return self.changes_with(*_VOIDING)
