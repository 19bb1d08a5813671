"""Which changes still stand: until they recover, or someone accepts the new level."""

import secrets
from datetime import UTC, datetime

from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Change, Stored
from benchmark_ops.regressions.differences import PINNED
from benchmark_ops.regressions.series import plain_id
from benchmark_ops.storage.damage import create_with_spare
from benchmark_ops.storage.runs import read_records
from benchmark_ops.storage.store import Store

# The share of a change that may be left once it has recovered: neither level is known exactly.
_MOST_LEFT = 0.25


class Decision(Stored):
    accepted: tuple[str, ...]  # the changes' ids
    withdrawn: tuple[str, ...] = ()  # of those that were wrong, and so count for nothing
    by: str
    reason: str | None
    at: datetime


def open_changes(store: Store, suite: str, told: list[Change]) -> list[Change]:
    """Return those of `told` that made things worse, and that nothing has closed since."""
    decisions = _decisions(store, suite)
    withdrawn = {id for decision in decisions for id in decision.withdrawn}
    told = [change for change in told if change.id not in withdrawn]
    closed = {id for decision in decisions for id in decision.accepted}
    closed |= {id for change in told for id in change.closes}
    return [change for change in told if change.id not in closed and _stays_open(change)]


def withdrawn_ids(store: Store, suite: str) -> set[str]:
    return {id for decision in _decisions(store, suite) for id in decision.withdrawn}


def accept(store: Store, suite: str, changes: list[Change], by: str, reason: str | None) -> None:
    ids = tuple(change.id for change in changes)
    _record(store, suite, Decision(accepted=ids, by=by, reason=reason, at=datetime.now(UTC)))


def withdraw(store: Store, suite: str, change: Change, reason: str) -> None:
    decision = Decision(
        accepted=(), withdrawn=(change.id,), by="benchmark-ops", reason=reason, at=datetime.now(UTC)
    )
    _record(store, suite, decision)


def undone_by(change: Change, open_regressions: list[Change]) -> tuple[str, ...]:
    """Return the ids of the open regressions from which `change` is a recovery."""
    if is_worse(change):
        return ()
    undone = []
    for earlier in open_regressions:
        # What a build was shown to cause, only another build can undo.
        was_the_build = earlier.verdict == "regression" and earlier.evidence == "interleaved"
        if was_the_build and not _is_of_another_build(change):
            continue
        if _has_come_back(earlier, change):
            undone.append(earlier.id)
    return tuple(undone)


def is_worse(change: Change) -> bool:
    if change.after is None or change.before is None or not change.better:
        return False
    if change.better == "higher":
        return change.after < change.before
    return change.after >= change.before


def _is_of_another_build(change: Change) -> bool:
    if change.verdict == "machine":
        return False
    return any(difference.kind in (*PINNED, "code") for difference in change.differences)


def _has_come_back(earlier: Change, later: Change) -> bool:
    if plain_id(earlier.series or "") != plain_id(later.series or ""):
        return False
    conversion = factor(later.unit, earlier.unit)
    if conversion is None or earlier.before is None or earlier.after is None or later.level is None:
        return False
    left = (later.level * conversion - earlier.before) / (earlier.after - earlier.before)
    return left <= _MOST_LEFT


def _decisions(store: Store, suite: str) -> list[Decision]:
    keys = [key for key in store.keys(f"decisions/{suite}") if key.endswith(".json")]
    return read_records(store, keys, Decision)


def _record(store: Store, suite: str, decision: Decision) -> None:
    key = f"decisions/{suite}/{decision.at:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.json"
    create_with_spare(store, key, decision.model_dump_json().encode())


def _stays_open(change: Change) -> bool:
    # An improvement is the new baseline at once, so losing it is a regression.
    return change.verdict in ("regression", "machine") and is_worse(change)
