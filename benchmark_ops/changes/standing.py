"""Which changes still stand: until they recover, or someone accepts the new level."""

import secrets
from datetime import UTC, datetime

from benchmark_ops.changes.differences import PINNED
from benchmark_ops.records import Change, Stored
from benchmark_ops.storage.damage import create_with_spare
from benchmark_ops.storage.runs import read_records
from benchmark_ops.storage.store import Store

_MOST_LEFT = 0.25  # of a change that has recovered


class Decision(Stored):
    accepted: tuple[str, ...]  # the changes' ids
    by: str
    reason: str | None
    at: datetime


def open_changes(store: Store, suite: str, told: list[Change]) -> list[Change]:
    keys = [key for key in store.keys(f"decisions/{suite}") if key.endswith(".json")]
    decisions = read_records(store, keys, Decision)
    closed = {id for decision in decisions for id in decision.accepted}
    closed |= {id for change in told for id in change.closes}
    return [change for change in told if change.id not in closed and _stays_open(change)]


def accept(store: Store, suite: str, changes: list[Change], by: str, reason: str | None) -> None:
    now = datetime.now(UTC)
    decision = Decision(accepted=tuple(it.id for it in changes), by=by, reason=reason, at=now)
    key = f"decisions/{suite}/{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.json"
    create_with_spare(store, key, decision.model_dump_json().encode())


def undone_by(change: Change, standing: list[Change]) -> tuple[str, ...]:
    # What a build was shown to cause, only another build can undo.
    is_new_build = change.verdict != "machine" and any(
        each.kind in (*PINNED, "code") for each in change.differences
    )
    return tuple(
        it.id
        for it in standing
        if it.series == change.series
        and not is_worse(change)
        and (is_new_build or (it.verdict, it.evidence) != ("regression", "interleaved"))
        and it.before is not None
        and it.after is not None
        and change.level is not None
        and (change.level - it.before) / (it.after - it.before) <= _MOST_LEFT
    )


def is_worse(change: Change) -> bool:
    if change.after is None or change.before is None or not change.better:
        return False
    return (change.after < change.before) == (change.better == "higher")


def _stays_open(change: Change) -> bool:
    """An improvement is the new baseline at once, so losing it is a regression."""
    return change.verdict in ("regression", "machine") and is_worse(change)
