"""What people have decided about a suite's history, less what they have undone."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from benchmark_ops.records import Change, Decision, DecisionKind
from benchmark_ops.storage.ledgers import DECISIONS
from benchmark_ops.storage.store import Store


class Decisions:
    def __init__(self, store: Store, suite: str) -> None:
        entries = DECISIONS.entries(store, suite)
        self.by_id = {id: entry for id, entry in entries.items() if entry.kind != "undo"}
        self.undoings: dict[str, Decision] = {}  # by the id of what they undid
        for entry in entries.values():
            if entry.undoes:
                self.undoings.setdefault(entry.undoes, entry)

    def standing(self, kind: DecisionKind) -> Iterator[Decision]:
        for id, decision in self.by_id.items():
            if decision.kind == kind and id not in self.undoings:
                yield decision

    def changes_with(self, kind: DecisionKind) -> set[str]:
        return {id for decision in self.standing(kind) for id in decision.changes}

    @cached_property
    def excluded_runs(self) -> set[str]:
        return {decision.run_id for decision in self.standing("exclude") if decision.run_id}

    def is_void(self, change: Change) -> bool:
        """Return whether the change counts for nothing: it was dismissed, or its run excluded."""
        return change.id in self._dismissed or change.found_in in self.excluded_runs

    def misjudged_times(self, change: Change) -> Iterator[tuple[datetime, datetime]]:
        """Yield the times between which its series was judged against what is not its baseline.

        That is from a void change until that was decided; or, once that is undone, in between.
        """
        for id, decision in self.by_id.items():
            is_dismissal = decision.kind == "dismiss" and change.id in decision.changes
            if is_dismissal or (decision.kind == "exclude" and decision.run_id == change.found_in):
                if id in self.undoings:
                    yield decision.at, self.undoings[id].at
                else:
                    yield change.first_bad_started, decision.at

    @cached_property
    def _dismissed(self) -> set[str]:
        return self.changes_with("dismiss")
