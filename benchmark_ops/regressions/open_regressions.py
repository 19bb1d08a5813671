"""Which changes still stand: until they recover, or someone accepts or dismisses them."""

import math

from benchmark_ops.metrics.units import factor
from benchmark_ops.records import Change
from benchmark_ops.regressions.causes.differences import PINNED
from benchmark_ops.regressions.decisions import Decisions
from benchmark_ops.storage.store import Store

# The share of a change that may be left once it has recovered, if that is within its error.
MOST_LEFT = 0.25


def open_changes(store: Store, suite: str, told: list[Change]) -> list[Change]:
    """Return the regressions and shifts of the machine in `told` that nothing has closed."""
    decisions = Decisions(store, suite)
    withdrawn = decisions.changes_with("withdraw")
    told = [it for it in told if it.id not in withdrawn and not decisions.is_void(it)]
    closed = decisions.changes_with("accept") | {id for change in told for id in change.closes}
    return [change for change in told if change.id not in closed and _stays_open(change)]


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
        elif undoes(change, earlier, smallest_share):
            undone.append(earlier.id)
    verdict = "recovered" if undone else change.verdict
    return change.model_copy(update={"verdict": verdict, "closes": (*undone, *overtaken)})


def is_worse(change: Change) -> bool:
    if change.after is None or change.before is None or not change.better:
        return False
    if change.better == "higher":
        return change.after < change.before
    return change.after >= change.before


def undoes(later: Change, earlier: Change, smallest_share: float) -> bool:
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


def _stays_open(change: Change) -> bool:
    if change.is_backfilled:
        return False
    # An improvement is the new baseline at once, so losing it is a regression.
    return change.verdict == "machine" or (change.verdict == "regression" and is_worse(change))
