"""Sends a run's news, once to each address. What could not be sent goes with the next run's."""

import logging
import os
from datetime import UTC, datetime, timedelta

from benchmark_ops.records import Change, Stored, Summary
from benchmark_ops.report.findings import message_of
from benchmark_ops.storage.rows import publication_id, short_digest
from benchmark_ops.storage.runs import Run, read_records

log = logging.getLogger(__name__)

ADDRESSES = "BENCHMARK_OPS_NOTIFY"
_DAYS_WORTH_TELLING = 14


class News(Stored):
    changes: tuple[Change, ...]


def notify(run: Run, summary: Summary) -> list[str]:
    """Returns the failures' causes. An address holds a secret, so they name it by its place."""
    causes = []
    for number, address in enumerate(os.environ.get(ADDRESSES, "").split(), 1):
        box = f"messages/{run.suite_name}/{short_digest(address)}"
        if summary.changes:
            news = News(changes=summary.changes).model_dump_json().encode()
            run.store.create(f"{box}/{publication_id(summary)}.json", news)
        if not summary.ad_hoc and (cause := _deliver(run, box, address)):
            causes.append(f"address {number} of {ADDRESSES} {cause}")
    return causes


def _deliver(run: Run, box: str, address: str) -> str | None:
    oldest = f"{box}/{datetime.now(UTC) - timedelta(_DAYS_WORTH_TELLING):%Y%m%d}"
    keys = [key for key in run.store.keys(box) if key >= oldest]
    files = [key for key in keys if key.endswith(".json")]
    if not (unsent := [key for key in files if f"{key}.sent" not in keys]):
        return None
    news = dict(zip(files, read_records(run.store, files, News), strict=True))
    # A run's later revision repeats what its earlier one told.
    told = {change.id for key in files if key not in unsent for change in news[key].changes}
    changes = {it.id: it for key in unsent for it in news[key].changes if it.id not in told}
    if changes:
        import apprise

        if not (sender := apprise.Apprise(address)):
            return "is not one that Apprise knows"
        for service in sender:  # one that is too long would be refused, and block all that follow
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
        log.info("notify: %d changes", len(changes))
        title, body = message_of(run.suite_name, list(changes.values()))
        if not sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            return "did not take the message; it is kept for the next try or run"
    for key in unsent:
        run.store.create(f"{key}.sent", b"")
    return None
