"""Finds what a file held before it was cut short: in its spare, or in its run's summary."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

from pydantic import ValidationError

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Stored, Summary
from benchmark_ops.storage.rows import publication_id
from benchmark_ops.storage.store import Store

log = logging.getLogger(__name__)


class Damaged(StepFailed):
    def __init__(self, store: Store, key: str) -> None:
        remedy = "restore it from a backup"
        if key.startswith("summaries/"):
            remedy = "`benchmark-ops publish` makes it again from the run's results"
        elif key.startswith("runs/"):
            remedy += ", or use a new run id"
        super().__init__(f"{store.address}/{key} is damaged: {remedy}")
        self.key = key


def create_with_spare(store: Store, key: str, content: bytes) -> bool:
    """Write a file and its spare. Return false if another process wrote the file first.

    It is for a choice that could come out otherwise if it were made again, such as a pin.
    """
    is_ours = store.create(key, content)
    store.create(f"{key}.spare", content if is_ours else store.read(key))
    return is_ours


def other_copy(store: Store, key: str) -> bytes | None:
    """Return JSON with all of the record's fields and perhaps more, if there is any."""
    with suppress(FileNotFoundError):
        return store.read(f"{key}.spare")
    match key.removesuffix(".json").split("/"):
        case ["runs", suite, run, *_]:
            for summary_key in reversed(store.keys(f"summaries/{suite}/{run}")):
                summary = _summary(store, summary_key)
                if summary and (record := _record_in(summary, key, f"runs/{suite}/{run}")):
                    return record.model_dump_json().encode()
    return None


def _record_in(summary: Summary, key: str, run_folder: str) -> Stored | None:
    """Return the summary's copy of the result or the kernel table that is stored at `key`."""
    for result in summary.results:
        result_key = f"{run_folder}/results/{result.id}/{result.attempt:06}.json"
        if key == result_key and result.status != "lost":
            return result
        if key == f"{result.artifacts}/profile.json" and result.profile:
            return result.profile
    return None


def put_back(store: Store, key: str, content: bytes) -> bool:
    """Write the file again. Return false if the store takes no writes, which stops no reader."""
    try:
        store.replace(key, content)
    except OSError:
        log.warning("%s is damaged, and was read from another copy", key)
        return False
    log.warning("%s was damaged, and is written again", key)
    return True


def summary_of(store: Store, suite: str, publication: str) -> Summary | None:
    """Return the summary that a publication was made from, if it is intact."""
    try:
        time, _, revision = publication.split("-")
        started = datetime.strptime(time, "%Y%m%dT%H%M%S%f").replace(tzinfo=UTC)
        known = Summary.model_construct(suite=suite, started=started, revision=int(revision))  # type: ignore[call-arg]
    except ValueError:
        return None

    def is_unlikely(key: str) -> bool:
        """A folder's name nearly always gives the run's id, which spares reading the others."""
        guess = known.model_copy(update={"run_id": unquote(key.split("/")[2])})
        return publication_id(guess) != publication

    keys = [key for key in store.keys(f"summaries/{suite}") if key.endswith(f"/{revision}.json")]
    for key in sorted(keys, key=is_unlikely):
        summary = _summary(store, key)
        if summary and publication_id(summary) == publication:
            return summary
    return None


def _summary(store: Store, key: str) -> Summary | None:
    try:
        return Summary.model_validate_json(store.read(key))
    except ValidationError:
        return None
