"""What has become of each change since it was told, and the decisions behind that."""

from typing import Any

from benchmark_ops.records import Change, Decision
from benchmark_ops.regressions.decisions import Decisions


def states_of(changes: list[Change], open_ids: set[str], decisions: Decisions) -> dict[str, str]:
    """Return the state of each change that has one, by its id."""
    counted = [change for change in changes if not decisions.is_void(change)]
    states = {closed: "recovered" for change in counted for closed in change.closes}
    states |= dict.fromkeys(open_ids, "open")
    states |= {change.id: "backfilled" for change in changes if change.is_backfilled}
    states |= dict.fromkeys(decisions.changes_with("exclude"), "excluded")
    states |= dict.fromkeys(decisions.changes_with("withdraw"), "withdrawn")
    states |= dict.fromkeys(decisions.changes_with("accept"), "accepted")
    states |= dict.fromkeys(decisions.changes_with("dismiss"), "dismissed")
    return states


def decision_list(decisions: Decisions) -> list[dict[str, Any]]:
    """Return them as the page reads them, the latest first."""
    shown = []
    for id, decision in reversed(decisions.by_id.items()):
        undoing = decisions.undoings.get(id)
        shown.append(_described(decision) | {"id": id, "undone": undoing and _described(undoing)})
    return shown


def _described(decision: Decision) -> dict[str, Any]:
    facts = decision.model_dump(mode="json", exclude={"format", "undoes"})
    return facts | {"at": decision.at.timestamp() * 1000}
