"""Searches for the culprits of regressions that lie between the same two builds."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from benchmark_ops.errors import listed
from benchmark_ops.measurement.followed_comparison import FollowedComparison
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.pipeline.execution.build_range import BuildRange
from benchmark_ops.pipeline.execution.machine_lock import working_time
from benchmark_ops.pipeline.execution.pairing import compare_builds
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Change, Comparison, Followed, Search
from benchmark_ops.regressions.culprits.bisection import Bisector, Bounds
from benchmark_ops.regressions.culprits.searches import SearchState, search_states, state_of
from benchmark_ops.regressions.culprits.symptoms import Symptom
from benchmark_ops.regressions.screening.budget import seconds_of_comparison
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import batches_of

log = logging.getLogger(__name__)

Thresholds = tuple[float, float] | None

_MOST_NAMED = 10
_OUT_OF_BUDGET = "the budget ended, and the next run goes on with the search"


class _BudgetEnded(Exception):
    pass


class CulpritSearch:
    """Each comparison is stored, so a search that was stopped replays them and goes on."""

    def __init__(
        self, run: Run, builds: BuildRange, hosts: Hosts, changes: Sequence[Change], seconds: float
    ) -> None:
        """No comparison starts after `seconds`, unless it is the search's first tonight."""
        self._run, self._builds, self._hosts, self._changes = run, builds, hosts, changes
        self._names = builds.names
        self._cases = {case.id: case for case in run.plan.cases}
        self._states = {change.id: state_of(run, change) for change in changes}
        self._last_stored = working_time()
        self._deadline = self._last_stored + seconds
        self._is_first = seconds > 0

    def run(self) -> None:
        try:
            for change in sorted(self._changes, key=self._is_pending):
                if self._is_pending(change):
                    self._search(change)
                self._share(self._states[change.id])
        except _BudgetEnded:
            for change in filter(self._is_pending, self._changes):
                search = self._states[change.id].search.model_copy(update={"doubt": _OUT_OF_BUDGET})
                self._store(change, search=search, paused_in=self._run.id)

    def _is_pending(self, change: Change) -> bool:
        return self._states[change.id].is_pending_in(self._run)

    def _search(self, change: Change) -> None:
        log.info("bisect: %s, among %d builds", change.title, len(self._names))
        tries: Counter[tuple[int, int]] = Counter()

        def compare(baseline: int, candidate: int, followed: Followed) -> Comparison:
            tries[baseline, candidate] += 1
            pair = baseline, candidate, tries[baseline, candidate]
            return self._rows([change], *pair, followed.thresholds)[0]

        last, symptom, ends = len(self._names) - 1, Symptom.of(change), None
        edits = [difference.name for difference in change.differences if difference.kind == "code"]
        if edits and last:
            ends = compare(0, last, symptom.followed)
        if not last or (ends and not symptom.is_most_of_it(ends)):
            doubt = "it is not shown by the commits, packages and variables alone"
            if edits:
                doubt += f", which leaves the edits to {listed(edits)}"
            self._finish(change, Bounds(0, 0, None, doubt))
            return
        bisector = Bisector(last + 1, compare, symptom, ends, self._builds.reverts)
        try:
            self._finish(change, bisector.run())
        except _BudgetEnded:
            self._store(change, search=self._search_of(Bounds(*bisector.left(), None, None)))
            raise

    def _share(self, found: SearchState) -> None:
        """Give another search's answer to each regression that shows across the same builds."""
        if not found.bounds or not set(found.bounds) <= set(self._names):
            return
        good, bad = map(self._names.index, found.bounds)
        doubt = found.search.doubt
        waiting = list(filter(self._is_pending, self._changes))
        cases = [self._cases[case_id] for case_id in dict.fromkeys(c.case_id for c in waiting)]
        for batch in batches_of(selection_of(self._run).suite, cases):
            ids = {case.id for case in batch}
            changes = [change for change in waiting if change.case_id in ids]
            for change, row in zip(changes, self._rows(changes, good, bad), strict=True):
                if Symptom.of(change).is_most_of_it(row):
                    self._finish(change, Bounds(good, bad, row, doubt))

    def _rows(
        self,
        changes: list[Change],
        baseline: int,
        candidate: int,
        attempt: int = 0,
        thresholds: Thresholds = None,
    ) -> list[Comparison]:
        """Return each change's comparison of two builds, which is measured unless it is stored."""
        key = f"{self._names[candidate]} against {self._names[baseline]}, try {attempt}"
        unknown: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            if key not in self._states[change.id].tried:
                unknown[change.case_id].append(change)
        if unknown:
            if working_time() > self._deadline and not self._is_first:
                raise _BudgetEnded
            self._is_first = False
            comparisons = [
                self._comparison_of(self._cases[case_id], own, thresholds)
                for case_id, own in unknown.items()
            ]
            builds = self._builds.builds(baseline, candidate)
            for comparison in compare_builds(self._run, comparisons, builds, self._hosts):
                rows = {row.metric: row for row in comparison.comparisons(self._names[candidate])}
                for change in unknown[comparison.case.id]:
                    row = rows.get(change.metric) or rows[None]
                    row = row.model_copy(update={"environment": self._names[baseline], "pairs": ()})
                    self._store(change, tried=self._states[change.id].tried | {key: row})
        return [self._states[change.id].tried[key] for change in changes]

    def _comparison_of(
        self, case: Case, changes: list[Change], thresholds: Thresholds
    ) -> PairedComparison:
        benchmark = selection_of(self._run).suite.benchmark_of(case)
        metrics = [change.metric for change in changes if change.metric]
        budget = seconds_of_comparison(benchmark)
        return FollowedComparison(case, benchmark, budget, metrics, thresholds)

    def _search_of(self, bounds: Bounds) -> Search:
        suspects = self._builds.causes[bounds.good : bounds.bad]
        doubt = bounds.doubt if bounds.step or bounds.doubt else _OUT_OF_BUDGET
        if not doubt and not suspects[0].as_culprit:
            doubt = "it is no single commit, package or variable"
        size = bounds.step.model_dump(include={"ratio", "low", "high"}) if bounds.step else {}
        return Search(
            suspects=tuple(suspects[:_MOST_NAMED]), count=len(suspects), doubt=doubt, **size
        )

    def _finish(self, change: Change, bounds: Bounds) -> None:
        rest = Symptom.of(change).rest_after(bounds.step) if bounds.step else None
        search = self._search_of(bounds).model_copy(update={"is_finished": True, "rest": rest})
        names = (self._names[bounds.good], self._names[bounds.bad]) if bounds.step else None
        self._store(change, search=search, bounds=names)

    def _store(self, change: Change, **update: object) -> None:
        state, now = self._states[change.id], working_time()
        spent = state.seconds.get(self._run.id, 0) + now - self._last_stored
        update["seconds"] = state.seconds | {self._run.id: spent}
        self._states[change.id], self._last_stored = state.model_copy(update=update), now
        search_states(self._run, change).add(self._states[change.id])
