"""Measures suspects again: alone, and then beside their last good build."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.measurement.replicated import replicate
from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.metrics.units import factor
from benchmark_ops.pipeline.execution.last_good import NotRebuilt, last_good_pool
from benchmark_ops.pipeline.execution.machine_lock import machine_of
from benchmark_ops.pipeline.execution.pairing import BUDGETS_IN_A_COMPARISON, compare_builds
from benchmark_ops.pipeline.execution.runners import open_runner
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.settling import SuspectEvidence
from benchmark_ops.regressions.suspects import size_of
from benchmark_ops.runtime.distributed.hosts import Hosts
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.storage.runs import Run


@dataclass(frozen=True)
class Confirmation:
    """Gathers the evidence on the suspects of one batch of cases, until a deadline."""

    run: Run
    history: History
    pool: WorkerPool  # tonight's build
    hosts: Hosts
    cases: dict[str, Case]
    deadline: float

    def gather(self, suspects: list[SuspectEvidence]) -> None:
        # Repeats come first, since one is enough to dismiss most suspects.
        self._repeat_until_judged(suspects)
        by_last_good_run = defaultdict(list)
        for evidence in suspects:
            if evidence.judgement != "gone" and not evidence.failure:
                by_last_good_run[evidence.suspect.change.last_good_run].append(evidence)
        if self._seconds_left():
            for alike in by_last_good_run.values():
                self._test_last_good_build(alike)

    def _seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def _repeat_until_judged(self, suspects: list[SuspectEvidence]) -> None:
        while self._seconds_left():
            undecided = [evidence for evidence in suspects if evidence.judgement == "again"]
            if not undecided:
                return
            for evidence, value, cause in self._measure_again(self.pool, undecided):
                if value is None:
                    evidence.failure = f"measured again, it failed: {cause}"
                else:
                    evidence.repeats.append(value)

    def _test_last_good_build(self, suspects: list[SuspectEvidence]) -> None:
        """Compare with that build. If it is no different, see whether it has moved too."""
        try:
            old = last_good_pool(self.run, self.history, suspects[0].suspect.change, self.pool)
        except NotRebuilt as reason:
            for evidence in suspects:
                evidence.not_compared = str(reason)
            return
        with old:
            self._compare(old, suspects)
            unexplained = [
                evidence
                for evidence in suspects
                if evidence.is_ruled_out and evidence.judgement == "persists"
            ]
            for evidence, value, _ in self._measure_again(old, unexplained):
                if value is not None:
                    evidence.old_repeats.append(value)

    def _compare(self, old: WorkerPool, suspects: list[SuspectEvidence]) -> None:
        by_case = by_case_id(suspects)
        seconds_each = self._seconds_left() / len(by_case)
        comparisons = []
        for case_id, own in by_case.items():
            case = self.cases[case_id]
            benchmark = selection_of(self.run).suite.benchmark_of(case)
            budget = min(BUDGETS_IN_A_COMPARISON * benchmark.budget, seconds_each)
            comparisons.append(
                PairedComparison(case, benchmark, budget, is_rough=True)
            )
        for comparison in compare_builds(self.run, comparisons, [old, self.pool], self.hosts):
            by_metric = {row.metric: row for row in comparison.comparisons(self.pool.name)}
            failure = by_metric.get(None)
            for evidence in by_case[comparison.case.id]:
                evidence.comparison = by_metric.get(evidence.metric, failure)
                if evidence.comparison and evidence.comparison.cause:
                    evidence.not_compared = evidence.comparison.cause

    def _measure_again(
        self, pool: WorkerPool, suspects: list[SuspectEvidence]
    ) -> Iterator[tuple[SuspectEvidence, float | None, str]]:
        """Measure as a night does. Yield each suspect with its value, or with why it has none."""
        by_case = by_case_id(suspects)
        if not by_case:
            return
        for case, measurement in self._replicate(pool, [self.cases[id] for id in by_case]):
            for evidence in by_case[case.id]:
                value = _value_for(evidence, measurement)
                cause = measurement.failure or f"it has no {evidence.metric}"
                yield evidence, value, pool.scrub(str(cause))

    def _replicate(self, pool: WorkerPool, cases: list[Case]) -> list[tuple[Case, Measurement]]:
        benchmark = selection_of(self.run).suite.benchmark_of(cases[0])
        pool.cool()
        try:
            with (
                machine_of(self.run),
                open_runner(self.run, cases[0], pool, self.hosts, is_extra=True) as runner,
            ):
                return list(replicate(benchmark, runner, cases))
        except CaseFailed as failure:
            return [(case, Measurement(failure=failure)) for case in cases]


def by_case_id(suspects: list[SuspectEvidence]) -> dict[str, list[SuspectEvidence]]:
    by_case = defaultdict(list)
    for evidence in suspects:
        by_case[evidence.suspect.change.case_id].append(evidence)
    return by_case


def _margin_for(evidence: SuspectEvidence) -> float:
    """Return the usual margin, or less for a suspect that would otherwise fit within it."""
    return min(0.03, size_of(evidence.suspect.change) / 2)


def _value_for(evidence: SuspectEvidence, measurement: Measurement) -> float | None:
    """Return the suspect's metric in the suspect's unit."""
    metric = measurement.metrics.get(evidence.metric)
    if measurement.failure or metric is None or metric.value is None:
        return None
    conversion = factor(metric.unit, evidence.suspect.change.unit)
    return None if conversion is None else metric.value * conversion
