"""Measures old commits as runs of their own, each dated as its commit is."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmark_ops.digests import short_digest
from benchmark_ops.pipeline.checkout_builds import at_commit, leads_to_pin
from benchmark_ops.pipeline.in_order import run_steps
from benchmark_ops.pipeline.start import start
from benchmark_ops.records import Backfill, Options, Side, Summary
from benchmark_ops.runtime.repositories.ranges import LoggedCommit
from benchmark_ops.storage.order import run_name
from benchmark_ops.storage.store import Store
from benchmark_ops.suite.loading import load_suite
from benchmark_ops.suite.withholding import storable

log = logging.getLogger(__name__)

_SHOWN_DIGITS = 12
_DIGEST_DIGITS = 6
_BETWEEN_EQUAL_DATES = timedelta(milliseconds=1)  # the page tells no closer times apart


def backfill(
    store: Store, file: Path, options: Options, side: Side, commits: list[LoggedCommit], most: int
) -> Iterator[tuple[LoggedCommit, Summary]]:
    """Yield each chosen commit's summary, the oldest first. One that is there is not measured."""
    suite = load_suite(file)
    # The same commit is measured anew for another suite or selection, or after other commits.
    asked = [storable(suite), options.only, side.environment, side.repository]
    is_on_branch = leads_to_pin(suite, file.parent, side, commits[-1].hash)
    earlier: list[str] = []
    chosen = evenly_spaced(len(commits), most)
    dates = dates_in_order(commits)
    for count, position in enumerate(chosen, 1):
        commit = commits[position]
        short = commit.hash[:_SHOWN_DIGITS]
        log.info("backfill %d/%d: %s %s", count, len(chosen), short, commit.subject)
        build = at_commit(suite, file.parent, side, commit.hash)
        place = Backfill(side=build, earlier=tuple(earlier), is_on_branch=is_on_branch)
        run_id = f"backfill-{short}-{short_digest([asked, is_on_branch, earlier])[:_DIGEST_DIGITS]}"
        own = options.model_copy(update={"backfill": place})
        run = start(store, file, own, run_id, started=dates[position])
        earlier.append(run_name(suite.name, run_id, run.request.started))
        yield commit, run_steps(run)


def evenly_spaced(count: int, most: int) -> list[int]:
    """Return up to `most` of `count` positions, with the first and the last."""
    if count <= most:
        return list(range(count))
    return [round(number * (count - 1) / (most - 1)) for number in range(most)]


def dates_in_order(commits: list[LoggedCommit]) -> list[datetime]:
    """Return their dates, moved where a wrong clock or a rebase would disturb their order."""
    dates: list[datetime] = []
    latest = datetime.now(UTC) - len(commits) * _BETWEEN_EQUAL_DATES
    for commit in commits:
        date = min(commit.date, latest)
        if dates:
            date = max(date, dates[-1] + _BETWEEN_EQUAL_DATES)
        dates.append(date)
    return dates
