"""Takes more trials of suspects: beside their reference build, and then beside the control."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass

from benchmark_ops.measurement.night_comparison import NightComparison
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.measurement.replicated import replicate
from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.metrics.units import factor
from benchmark_ops.pipeline.execution.machine_lock import machine_of
from benchmark_ops.pipeline.execution.pairing import compare_builds
from benchmark_ops.pipeline.execution.reference_build import NotRebuilt, References
from benchmark_ops.pipeline.execution.runners import runner_for
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, ProfiledResult
from benchmark_ops.regressions.causes.comparisons import explained_rows
from benchmark_ops.regressions.settling.evidence import SuspectEvidence
from benchmark_ops.regressions.settling.settle import needs_repeats
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.storage.runs import Run

_FIRST_REPEATS = 4  # a slowdown in two trials of five escapes these one night in eight


@dataclass(frozen=True)
class Confirmation:
    """Gathers the evidence on a shard's suspects, one batch of cases at a time."""

    run: Run
    pool: WorkerPool  # tonight's build
    references: References
    hosts: Hosts
    results: dict[str, ProfiledResult]  # tonight's, by case id
    budgets: dict[str, float]

    def gather(self, suspects: list[SuspectEvidence]) -> None:
        seconds = sum(self.budgets[case_id] for case_id in by_case_id(suspects))
        deadline = time.monotonic() + seconds
        # By default, starting a batch's parents is not charged to its cases' short budgets.
        is_limited = self.run.suite.confirm_budget is not None
        self._pair(suspects, deadline if is_limited else math.inf)
        if not is_limited:
            deadline = max(deadline, time.monotonic() + seconds / 2)
        while time.monotonic() < deadline:
            undecided = [evidence for evidence in suspects if needs_repeats(evidence)]
            if not undecided:
                return
            self._repeat(undecided, deadline - time.monotonic())

    def _pair(self, suspects: list[SuspectEvidence], deadline: float) -> None:
        """Pair each with the first of its builds that can be rebuilt."""
        waiting, choice = suspects, 0
        while waiting:
            by_run = defaultdict(list)
            for evidence in waiting:
                if choice < len(evidence.suspect.builds):
                    by_run[evidence.suspect.builds[choice][0]].append(evidence)
            for run_id, alike in by_run.items():
                self._pair_with(run_id, alike, deadline)
            tried = [evidence for alike in by_run.values() for evidence in alike]
            waiting = [evidence for evidence in tried if not evidence.build]
            choice += 1

    def _pair_with(self, run_id: str, suspects: list[SuspectEvidence], deadline: float) -> None:
        others = []
        for evidence in suspects:
            result = self.results[evidence.suspect.change.case_id]
            if self.references.changes.between(run_id, result) == []:
                evidence.take_build(run_id)
            else:
                others.append(evidence)
        by_case = by_case_id(others)
        if not by_case:
            return
        cases = [self._case(case_id) for case_id in by_case]
        try:
            builds = self.references.builds(cases[0], run_id)
        except NotRebuilt as reason:
            for evidence in others:
                evidence.not_paired = evidence.not_paired or str(reason)
            return
        benchmark = selection_of(self.run).suite.benchmark_of(cases[0])
        comparisons: list[PairedComparison] = []
        for case in cases:
            metrics = [evidence.metric for evidence in by_case[case.id]]
            budget = self.budgets[case.id]
            comparisons.append(NightComparison(case, benchmark, budget, metrics, deadline))
        for comparison in compare_builds(self.run, comparisons, builds, self.hosts, "calls"):
            rows = {row.metric: row for row in explained_rows(comparison, self.pool.name)}
            for evidence in by_case[comparison.case.id]:
                evidence.add_comparison(run_id, rows.get(evidence.metric) or rows[None])

    def _repeat(self, suspects: list[SuspectEvidence], seconds_left: float) -> None:
        """Take one more round of trials, as many as there have been, from a new parent."""
        by_case = by_case_id(suspects)
        results = [self.results[case_id] for case_id in by_case]
        trial_seconds = sum(result.seconds_per_trial for result in results)
        trials = max(_FIRST_REPEATS, *(len(evidence.repeats) for evidence in suspects))
        if trials * trial_seconds > seconds_left:
            trials = max(int(seconds_left / trial_seconds), 1)
        measurements, flags = self._replicate([self._case(case_id) for case_id in by_case], trials)
        for case, measurement in measurements:
            for evidence in by_case[case.id]:
                values = _values_for(evidence, measurement)
                if not values:
                    cause = measurement.failure or f"it has no {evidence.metric}"
                    evidence.failure = self.pool.scrub(f"measured again, it failed: {cause}")
                evidence.repeats += values
                evidence.flags |= flags
                if measurement.control:
                    evidence.controls.append(measurement.control)

    def _replicate(
        self, cases: list[Case], trials: int
    ) -> tuple[list[tuple[Case, Measurement]], set[str]]:
        """Return each case's measurement, and the flags that the machine got meanwhile."""
        benchmark = selection_of(self.run).suite.benchmark_of(cases[0])
        benchmark = benchmark.model_copy(update={"trials": trials})
        self.pool.cool()
        try:
            with (
                machine_of(self.run),
                runner_for(self.run, cases[0], self.pool, self.hosts, is_extra=True) as runner,
            ):
                return list(replicate(benchmark, runner, cases)), runner.context.monitor.flags
        except CaseFailed as failure:
            return [(case, Measurement(failure=failure)) for case in cases], set()

    def _case(self, case_id: str) -> Case:
        return Case(**self.results[case_id].model_dump(include=set(Case.model_fields)))


def by_case_id(suspects: list[SuspectEvidence]) -> dict[str, list[SuspectEvidence]]:
    by_case = defaultdict(list)
    for evidence in suspects:
        by_case[evidence.suspect.change.case_id].append(evidence)
    return by_case


def _values_for(evidence: SuspectEvidence, measurement: Measurement) -> list[float]:
    """Return each trial's value of the suspect's metric, in the suspect's unit."""
    metric = measurement.metrics.get(evidence.metric)
    if measurement.failure or metric is None:
        return []
    conversion = factor(metric.unit, evidence.suspect.change.unit)
    if conversion is None:
        return []
    return [value * conversion for value in measurement.values(evidence.metric)]
