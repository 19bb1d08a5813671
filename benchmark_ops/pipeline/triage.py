"""The decisions that people make about a suite's history, from the command or from the page."""

import fnmatch
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from benchmark_ops.errors import BadInput, listed, suggest
from benchmark_ops.records import Change, Decision, DecisionKind
from benchmark_ops.redaction import scrub, shortened
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.regressions.superseding import resting_on, superseded
from benchmark_ops.report.findings import change_line
from benchmark_ops.storage.ledgers import DECISIONS
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import Store

MOST_CHARACTERS = 10_000  # of a reason or a note
_LONGEST_SUBJECT = 1000
_MOST_LISTED = 5


class Triage:
    """Each method that decides returns the decision's id."""

    def __init__(self, store: Store, suite: str, by: str) -> None:
        self._store, self.suite, self._by = store, suite, by

    def open_changes(self, words: Sequence[str], metric: str | None = None) -> list[Change]:
        """Return those that the words name: ids of changes or findings, or globs of benchmarks."""
        history = History(self._store, self.suite)
        still_open = open_changes(self._store, self.suite, history.changes)
        candidates = [change for change in still_open if metric in (None, change.metric)]
        chosen: dict[str, Change] = {}
        for word in words or ["*"]:
            found = {change.id: change for change in candidates if _is_named(change, word)}
            if not found:
                such = f" that matches {word!r}" if words else ""
                such += f" in the metric {metric!r}" if metric else ""
                raise BadInput(f"{self.suite} has no open change{such} in {self._store.address}")
            chosen |= found
        return list(chosen.values())

    def accept(self, changes: list[Change], reason: str | None) -> str:
        return self._about_changes("accept", changes, reason)

    def dismiss(self, changes: list[Change], reason: str) -> str:
        return self._about_changes("dismiss", changes, _needed(reason, "a reason"))

    def exclude(self, run_id: str, reason: str) -> str:
        self._check_run(run_id)
        history = History(self._store, self.suite)
        if run_id in history.decisions.excluded_runs:
            raise BadInput(f"run {run_id} of {self.suite} is already excluded")
        void = tuple(change.id for change in resting_on(history, run_id))
        return self._record("exclude", _needed(reason, "a reason"), run_id=run_id, changes=void)

    def note(self, run_id: str, text: str) -> str:
        self._check_run(run_id)
        return self._record("note", _needed(text, "a note's text"), run_id=run_id)

    def undo(self, id: str, reason: str | None) -> str:
        history = History(self._store, self.suite)
        decisions = history.decisions
        if id in decisions.undoings:
            raise BadInput(f"{decisions.undoings[id].by} has already undone {id}")
        if id not in decisions.by_id:
            standing = [it for it in decisions.by_id.items() if it[0] not in decisions.undoings]
            latest = [f"{id} ({decision.kind})" for id, decision in standing[::-1][:_MOST_LISTED]]
            hint = f"the latest are {', '.join(latest)}" if latest else "it has none to undo"
            raise BadInput(f"{self.suite} has no decision {id!r}; {hint}")
        closed = tuple(change.id for change in superseded(history, decisions.by_id[id]))
        return self._record("undo", reason, undoes=id, changes=closed)

    def _about_changes(self, kind: DecisionKind, changes: list[Change], reason: str | None) -> str:
        subject = shortened(listed(list(map(change_line, changes))), _LONGEST_SUBJECT)
        ids = tuple(change.id for change in changes)
        return self._record(kind, reason, changes=ids, subject=subject)

    def _check_run(self, run_id: str) -> None:
        run = Run(self._store, self.suite, run_id)
        if not run.exists("request.json") and not run.summaries().latest:
            known = History(self._store, self.suite).run_ids()
            hint = suggest(run_id, list(known))
            raise BadInput(f"{self._store.address} has no run {run_id} of {self.suite}; {hint}")

    def _record(self, kind: DecisionKind, reason: str | None, **about: Any) -> str:
        if reason and len(reason) > MOST_CHARACTERS:
            raise BadInput(f"a reason or a note has at most {MOST_CHARACTERS:,} characters")
        if reason:
            reason = scrub(reason.encode(errors="replace").decode(), {})
        decision = Decision(kind=kind, by=self._by, reason=reason, at=datetime.now(UTC), **about)
        return DECISIONS.add(self._store, self.suite, decision)


def _is_named(change: Change, word: str) -> bool:
    is_own = word in (change.id, change.finding, change.benchmark)
    return is_own or fnmatch.fnmatchcase(change.benchmark, word)


def _needed(text: str, what: str) -> str:
    if not text.strip():
        raise BadInput(f"{what} cannot be empty")
    return text
