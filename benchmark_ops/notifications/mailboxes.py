"""What each address is owed: the published changes, less those that the store marks as sent.

An address has a folder, named by its digest, with these files:

    joined.json             what the address was not owed when it was first used
    whole                   a run of the whole suite has used it, so it is not just one person's
    PUBLICATION.json.sent   it has had that publication's changes
    PUBLICATION.*           otherwise: a send of them was tried
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

from benchmark_ops.records import Change, Stored
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.storage.damage import create_with_spare
from benchmark_ops.storage.order import run_in
from benchmark_ops.storage.runs import Run, read_record

# After this, only a change that is still open is worth a message.
_WORTH_TELLING = timedelta(days=14)


class Joined(Stored):
    not_owed: tuple[str, ...] = ()  # ids of changes
    inherited: tuple[str, ...] = ()  # those that an address which it replaced did not take


@dataclass
class _Mailbox:
    joined: Joined | None = None
    is_of_whole_suite: bool = False
    sent: set[str] = field(default_factory=set)  # ids of changes
    sent_culprits: set[str] = field(default_factory=set)  # of those that had theirs by then
    tried: set[str] = field(default_factory=set)

    @property
    def inherited(self) -> set[str]:
        return set(self.joined.inherited) if self.joined else set()

    @property
    def not_owed(self) -> set[str]:
        return set(self.joined.not_owed) if self.joined else set()

    @property
    def is_personal(self) -> bool:
        return self.joined is not None and not self.is_of_whole_suite


class Mailboxes:
    """A suite's mailboxes as they are now. Each is known by its folder's name."""

    def __init__(self, run: Run) -> None:
        self._run, self._store = run, run.store
        self._folder = f"messages/{run.suite_name}"
        self._history = History(run.store, run.suite_name)
        self._boxes: dict[str, _Mailbox] = defaultdict(_Mailbox)
        for key in run.store.keys(self._folder):
            self._read_file(key)

    def join(self, names: list[str]) -> None:
        """Record which changes each of these, the run's only mailboxes, begins without."""
        for name in names:
            box = self._boxes[name]
            if not self._run.request.options.only and not box.is_of_whole_suite:
                self._store.create(f"{self._folder}/{name}/whole", b"")
            if box.joined is None:
                key = f"{self._folder}/{name}/joined.json"
                joined = self._starting_point(name, names)
                create_with_spare(self._store, key, joined.model_dump_json().encode())
        for name in names:  # read back, since another run may have been first
            self._read_file(f"{self._folder}/{name}/joined.json")

    def owed(self, name: str) -> dict[str, list[Change]]:
        """Return the changes that the mailbox is yet to get, by publication."""
        box = self._boxes[name]
        settled = box.sent | box.not_owed
        owed = defaultdict(list)
        for publication, changes in self._history.changes_by_publication.items():
            for change in changes:
                is_new = change.id not in settled and self._is_worth_telling(publication, change)
                if is_new or self.is_follow_up(name, change):
                    owed[publication].append(change)
        return dict(owed)

    def is_follow_up(self, name: str, change: Change) -> bool:
        """Return whether the mailbox has had this regression, but not its culprit."""
        box = self._boxes[name]
        lacks_culprit = change.id in box.sent and change.id not in box.sent_culprits
        return bool(change.culprit) and lacks_culprit and change.id in self._open

    def untold_regressions(self, name: str) -> list[Change]:
        """Return the open regressions that no run has yet tried to send to the mailbox."""
        box = self._boxes[name]
        known = box.sent | box.tried | box.inherited | self._unplaced
        owed = [change for changes in self.owed(name).values() for change in changes]
        return [
            change
            for change in owed
            if change.verdict == "regression" and change.id in self._open and change.id not in known
        ]

    def mark_sent(self, name: str, publication: str) -> None:
        self._store.create(f"{self._folder}/{name}/{publication}.json.sent", b"")

    def mark_tried(self, name: str, publication: str) -> None:
        self._store.create(f"{self._folder}/{name}/{publication}.tried", b"")

    def _starting_point(self, name: str, in_use: list[str]) -> Joined:
        """Return what a new address begins without.

        It gets what nobody got, and what an address that it replaces did not.
        """
        box = self._boxes[name]
        counted = list(self._boxes.values())
        if not self._run.request.options.only:
            counted = [other for other in counted if not other.is_personal]
        delivered, made_up_for, refused = set[str](), set[str](), set[str]()
        for other in counted:
            delivered |= other.sent
            made_up_for |= other.sent & other.inherited
        for other_name, other in self._boxes.items():
            if other_name not in in_use and not other.is_personal:
                refused |= other.tried - other.sent
        inherited = refused - made_up_for
        if box.sent or box.tried:  # in use since before addresses joined, and so not a new one
            delivered &= self._unplaced
        long_over = self._unplaced - self._open
        not_owed = (delivered | long_over) - inherited - box.tried
        return Joined(not_owed=tuple(sorted(not_owed)), inherited=tuple(sorted(inherited)))

    def _is_worth_telling(self, publication: str, change: Change) -> bool:
        if change.is_backfilled or self._history.decisions.is_void(change):
            return False
        if change.found_in == self._run.id or change.id in self._open:
            return True
        age = self._run.request.started - self._history.order.place(run_in(publication))
        return age <= _WORTH_TELLING

    @cached_property
    def _open(self) -> set[str]:
        changes = open_changes(self._store, self._run.suite_name, self._history.changes)
        return {change.id for change in changes}

    @cached_property
    def _unplaced(self) -> set[str]:
        """Return the ids of changes that an earlier version of the tool found."""
        ids = set()
        for publication, changes in self._history.changes_by_publication.items():
            if not self._history.order.has_taken_place(run_in(publication)):
                ids |= {change.id for change in changes if change.found_in != self._run.id}
        return ids

    def _read_file(self, key: str) -> None:
        name, file = key.split("/")[-2:]
        box = self._boxes[name]
        if file == "joined.json":
            box.joined = read_record(self._store, key, Joined)
        elif file == "whole":
            box.is_of_whole_suite = True
        elif file[0].isdigit():
            publication = file.partition(".")[0]
            changes = self._history.changes_in(publication)
            ids = {change.id for change in changes}
            if file.endswith(".sent"):
                box.sent |= ids
                box.sent_culprits |= {change.id for change in changes if change.culprit}
            else:
                box.tried |= ids
