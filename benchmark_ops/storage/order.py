"""The order of a suite's runs, which holds even if a run's clock was wrong.

A run's place is the time that it started, or just after the last run's place if that is later.
A run that took no place, such as an imported one, is placed at its start.

So is a backfilled run, whose start is its commit's date. Those that were made before the first
night, and in their order, lead up to the nights as their history. Any other stays apart.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from benchmark_ops.records import Stored, Summary
from benchmark_ops.storage.rows import publication_id, publication_in
from benchmark_ops.storage.store import Store

_TIME = "%Y%m%dT%H%M%S%f"
_LEADING, _APART = "leading", "apart"
_MOST_UNPUBLISHED = 20


class Begun(Stored):
    """What a run's mark says, so that one which is never published can be named."""

    run_id: str
    started: datetime
    ad_hoc: bool
    suite_file: str


def run_name(suite: str, run_id: str, started: datetime) -> str:
    """Return what the names of all of a run's publications begin with."""
    known = Summary.model_construct(suite=suite, run_id=run_id, started=started, revision=0)  # type: ignore[call-arg]
    return run_in(publication_id(known))


def run_in(publication: str) -> str:
    """Return the name of the publication's run."""
    return publication.rpartition("-")[0]


class RunOrder:
    """Runs are known here by their `run_name`."""

    def __init__(self, store: Store, suite: str) -> None:
        self._store, self._suite = store, suite
        self._places: dict[str, str] = {}
        self._backfilled: dict[str, str] = {}
        for key in store.keys(f"order/{suite}"):
            place, _, name = key.rpartition("/")[2].partition("_")
            if place in (_LEADING, _APART):
                self._backfilled[name] = place
            else:
                self._places.setdefault(name, place)

    def has_taken_place(self, name: str) -> bool:
        return name in self._places

    def is_backfilled(self, name: str) -> bool:
        return name in self._backfilled

    def is_apart(self, name: str) -> bool:
        return self._backfilled.get(name) == _APART

    def place(self, name: str) -> datetime:
        return datetime.strptime(self._place_as_text(name), _TIME).replace(tzinfo=UTC)

    def sort_key(self, name: str) -> str:
        return f"{self._place_as_text(name)}_{name}"

    def publications(self) -> list[str]:
        """Return the committed runs, oldest first, each at its latest revision."""
        latest = {}
        for key in self._store.keys(f"tables/runs/{self._suite}"):
            publication = publication_in(key)
            latest[run_in(publication)] = publication
        return [latest[name] for name in sorted(latest, key=self.sort_key)]

    def unpublished(self) -> list[Begun]:
        """Return the runs that have begun and are not published, the latest last."""
        published = set(map(run_in, self.publications()))
        names = sorted(self._places.keys() - published, key=self.sort_key)[-_MOST_UNPUBLISHED:]
        marks = self._store.read_all([f"order/{self._suite}/{self.sort_key(n)}" for n in names])
        begun = []
        for mark in marks:
            with suppress(ValidationError):  # its place is in its name, so its content may be lost
                begun.append(Begun.model_validate_json(mark))
        return begun

    def take_place(self, name: str, begun: Begun | None = None) -> None:
        """Put a run that has just started after all that the store knows of."""
        if self.has_taken_place(name):
            return
        place = self.place(name)
        earlier = [*self._places, *map(run_in, self.publications())]
        if earlier:
            last = self.place(max(earlier, key=self.sort_key))
            place = max(place, last + timedelta(microseconds=1))
        self._places[name] = f"{place:{_TIME}}"
        self._store.create(
            f"order/{self._suite}/{self.sort_key(name)}",
            begun.model_dump_json().encode() if begun else b"",
        )

    def mark_backfilled(self, name: str, may_lead: bool) -> None:
        if self.is_backfilled(name):
            return
        known = {*self._places, *self._backfilled, *map(run_in, self.publications())}
        history = [other for other in known if not self.is_apart(other)]
        leads = may_lead and all(self.is_backfilled(other) and other < name for other in history)
        self._backfilled[name] = _LEADING if leads else _APART
        self._store.create(f"order/{self._suite}/{self._backfilled[name]}_{name}", b"")

    def _place_as_text(self, name: str) -> str:
        started = name.partition("-")[0]
        return self._places.get(name, started)
