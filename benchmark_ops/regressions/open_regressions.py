"""Which changes still stand: until they recover, or someone accepts the new level."""

import math
import secrets
from datetime import UTC, datetime

from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Change, Stored
from benchmark_ops.regressions.causes.differences import PINNED
from benchmark_ops.storage.damage import create_with_spare
from benchmark_ops.storage.runs import read_records
from benchmark_ops.storage.store import Store

# The share of a change that may be left once it has recovered, if that is within its error.
MOST_LEFT = 0.25


class Decision(Stored):
    accepted: tuple[str, ...]  # the changes' ids
    withdrawn: tuple[str, ...] = ()  # of those that were wrong, and so count for nothing
    by: str
    reason: str | None
    at: datetime


def open_changes(store: Store, suite: str, told: list[Change]) -> list[Change]:
    """Return the regressions and shifts of the machine in `told` that nothing has closed."""
    decisions = _decisions(store, suite)
    withdrawn = {id for decision in decisions for id in decision.withdrawn}
    told = [change for change in told if change.id not in withdrawn]
    closed = {id for decision in decisions for id in decision.accepted}
    closed |= {id for change in told for id in change.closes}
    return [change for change in told if change.id not in closed and _stays_open(change)]


def withdrawn_ids(store: Store, suite: str) -> set[str]:
    return {id for decision in _decisions(store, suite) for id in decision.withdrawn}


def accepted_ids(store: Store, suite: str) -> set[str]:
    return {id for decision in _decisions(store, suite) for id in decision.accepted}


def accept(store: Store, suite: str, changes: list[Change], by: str, reason: str | None) -> None:
    ids = tuple(change.id for change in changes)
    _record(store, suite, Decision(accepted=ids, by=by, reason=reason, at=datetime.now(UTC)))


def withdraw(store: Store, suite: str, change: Change, reason: str) -> None:
    decision = Decision(
        accepted=(), withdrawn=(change.id,), by="benchmark-ops", reason=reason, at=datetime.now(UTC)
    )
    _record(store, suite, decision)


def with_what_it_closes(change: Change, still_open: list[Change], smallest_share: float) -> Change:
    """Return a change of the software with the open ones that it ends, in its own series.

    It is a recovery if it undoes a regression. Its new level ends any shift of the machine too.
    """
    if change.verdict == "machine":
        return change
    undone, overtaken = [], []
    for earlier in still_open:
        if earlier.verdict == "machine":
            overtaken.append(earlier.id)
        elif _undoes(change, earlier, smallest_share):
            undone.append(earlier.id)
    verdict = "recovered" if undone else change.verdict
    return change.model_copy(update={"verdict": verdict, "closes": (*undone, *overtaken)})


def is_worse(change: Change) -> bool:
    if change.after is None or change.before is None or not change.better:
        return False
    if change.better == "higher":
        return change.after < change.before
    return change.after >= change.before


def _undoes(later: Change, earlier: Change, smallest_share: float) -> bool:
    # What a build was shown to cause, only another build can undo.
    is_of_another_build = any(d.kind in (*PINNED, "code") for d in later.differences)
    if is_worse(later) or (earlier.evidence == "interleaved" and not is_of_another_build):
        return False
    conversion = factor(later.unit, earlier.unit)
    before, after = earlier.software or (earlier.before, earlier.after)
    _, now = later.software or (None, later.level)
    if conversion is None or before is None or after is None or now is None:
        return False
    remainder = now * conversion - before
    left = remainder / (after - before)
    if abs(remainder) < smallest_share * abs(before):
        return left <= 2 * MOST_LEFT
    reaches = [_reach_of(change) for change in (earlier, later)]
    is_within_error = abs(remainder) <= math.hypot(*reaches) * abs(now * conversion)
    return left <= 0 or (left <= MOST_LEFT and is_within_error)


def _reach_of(change: Change) -> float:
    """Return half of its ratio's interval, as a share of the ratio."""
    if not change.ratio or change.low is None or change.high is None:
        return math.inf
    return (change.high - change.low) / 2 / abs(change.ratio)


def _decisions(store: Store, suite: str) -> list[Decision]:
    keys = [key for key in store.keys(f"decisions/{suite}") if key.endswith(".json")]
    return read_records(store, keys, Decision)


def _record(store: Store, suite: str, decision: Decision) -> None:
    key = f"decisions/{suite}/{decision.at:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.json"
    create_with_spare(store, key, decision.model_dump_json().encode())


def _stays_open(change: Change) -> bool:
    if change.is_backfilled:
        return False
    # An improvement is the new baseline at once, so losing it is a regression.
    return change.verdict == "machine" or (change.verdict == "regression" and is_worse(change))
