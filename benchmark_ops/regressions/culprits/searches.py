"""What the store knows of each regression's search, which may take several nights."""

from collections.abc import Iterable

from benchmark_ops.digests import short_digest
from benchmark_ops.records import Change, Comparison, Record, Search, Stored
from benchmark_ops.regressions.causes.differences import PINNED
from benchmark_ops.storage.runs import Attempts, Run

_MOST_BREAKS = 3  # nights on which a search could not run, before it is given up


class SearchState(Stored):
    search: Search = Search(doubt="the search is yet to run")
    tried: dict[str, Comparison] = {}  # by the two builds, and which try that was
    bounds: tuple[str, str] | None = None  # the builds across which the regression was shown
    seconds: dict[str, float] = {}  # by run
    paused_in: str | None = None  # the run that left it for the next
    breaks: int = 0

    def is_pending_in(self, run: Run) -> bool:
        return not self.search.is_finished and self.paused_in != run.id


class SearchGroup(Record):
    """Regressions between the same two builds, which one pod can run. The clearest is first."""

    shard: int
    changes: tuple[Change, ...]


class SearchPlan(Stored):
    groups: tuple[SearchGroup, ...]
    budget: float  # seconds for each of their shards

    @property
    def changes(self) -> list[Change]:
        return [change for group in self.groups for change in group.changes]


def search_plans(run: Run) -> Attempts[SearchPlan]:
    return Attempts(run.store, f"{run.folder}/searches", SearchPlan)


def search_states(run: Run, change: Change) -> Attempts[SearchState]:
    """They are outside the run's folder, since later runs go on with them."""
    return Attempts(run.store, f"searches/{run.suite_name}/{change.id}", SearchState)


def state_of(run: Run, change: Change) -> SearchState:
    return search_states(run, change).latest or SearchState()


def can_be_searched(change: Change) -> bool:
    """Return whether pairing showed this regression, in builds that differ in what is pinned."""
    is_paired = change.verdict == "regression" and change.evidence == "interleaved"
    return is_paired and any(difference.kind in PINNED for difference in change.differences)


def record_break(run: Run, change: Change, cause: str) -> None:
    """Leave a search that could not run for the next night, unless that has happened too often."""
    state = state_of(run, change)
    breaks = state.breaks + 1
    outcome = {"doubt": f"the search could not run: {cause}", "is_finished": breaks >= _MOST_BREAKS}
    update = {"search": state.search.model_copy(update=outcome), "paused_in": run.id}
    search_states(run, change).add(state.model_copy(update=update | {"breaks": breaks}))


def with_searches(run: Run, changes: Iterable[Change]) -> list[Change]:
    """Return the changes with what their searches have found. Each culprit is a finding."""
    return [_with_search(run, change) for change in changes]


def _with_search(run: Run, change: Change) -> Change:
    if not can_be_searched(change) or (change.search and change.search.is_finished):
        return change
    state = search_states(run, change).latest
    if not state:
        return change
    culprit, finding = state.search.culprit, change.finding
    if culprit:
        finding = short_digest([finding, culprit])
    return change.model_copy(
        update={"search": state.search, "culprit": culprit, "finding": finding}
    )


def seconds_of_searches(run: Run, changes: Iterable[Change]) -> float:
    return sum(state_of(run, change).seconds.get(run.id, 0) for change in changes)
