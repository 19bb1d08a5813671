"""Measures suspects again: alone, and then beside their last good build."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from benchmark_ops.changes.past import Past
from benchmark_ops.changes.settling import Inquiry
from benchmark_ops.changes.suspects import size_of
from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.comparison.contest import MARGIN, Contest
from benchmark_ops.measure.distributed.hosts import Hosts
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.operators import OperatorRounds
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.metrics.units import factor
from benchmark_ops.pipeline.contesting.contests import BUDGETS_IN_A_CONTEST, hold
from benchmark_ops.pipeline.contesting.last_good import NotRebuilt, last_good_bench
from benchmark_ops.pipeline.machine_lock import machine_of
from benchmark_ops.pipeline.measuring.setting import contender
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Metric
from benchmark_ops.storage.runs import Run


@dataclass(frozen=True)
class Inquest:
    """For cases that are measured together."""

    run: Run
    past: Past
    bench: Bench
    hosts: Hosts
    cases: dict[str, Case]
    deadline: float

    def hold(self, inquiries: list[Inquiry]) -> None:
        # Repeats come first, since one is enough to dismiss most suspects.
        while self._seconds_left() and (
            asking := [it for it in inquiries if it.judgement == "again"]
        ):
            for inquiry, value, failure in self._measure(self.bench, asking):
                inquiry.repeats += [] if value is None else [value]
                inquiry.failure = failure and f"measured again, it failed: {failure}"
        by_last_good = defaultdict(list)
        for inquiry in inquiries:
            if inquiry.judgement != "gone" and not inquiry.failure and self._seconds_left():
                by_last_good[inquiry.suspect.change.last_good_run].append(inquiry)
        for standing in by_last_good.values():
            try:
                old = last_good_bench(self.run, self.past, standing[0].suspect.change, self.bench)
            except NotRebuilt as reason:
                for inquiry in standing:
                    inquiry.not_compared = str(reason)
                continue
            with old:
                self._compare(old, standing)
                cleared = [it for it in standing if it.is_ruled_out and it.judgement == "persists"]
                for inquiry, value, _ in self._measure(old, cleared):
                    inquiry.old_repeats += [] if value is None else [value]

    def _seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())

    def _compare(self, old: Bench, inquiries: list[Inquiry]) -> None:
        by_case, contests = by_case_id(inquiries), []
        for case_id, own in by_case.items():
            case = self.cases[case_id]
            margins = {it.metric: min(MARGIN, 0.5 * size_of(it.suspect.change)) for it in own}
            benchmark = selection_of(self.run).suite.benchmark[case.benchmark]
            budget = BUDGETS_IN_A_CONTEST * benchmark.budget
            budget = min(budget, self._seconds_left() / len(by_case))
            contests.append(Contest(case, budget, benchmark.metrics, margins, is_rough=True))
        for contest in hold(self.run, contests, [old, self.bench], self.hosts):
            found = {it.metric: it for it in contest.comparisons(self.bench.name)}
            for inquiry in by_case[contest.case.id]:
                inquiry.comparison = seen = found.get(inquiry.metric) or found.get(None)
                why = seen.cause if seen else "that covered only the case's speed"
                inquiry.not_compared = why or inquiry.not_compared

    def _measure(
        self, bench: Bench, inquiries: list[Inquiry]
    ) -> Iterator[tuple[Inquiry, float | None, str | None]]:
        """Once more, just as a night does it. Gives each inquiry a value, or a cause."""
        by_case = by_case_id(inquiries)
        if not (cases := [self.cases[case_id] for case_id in by_case]):
            return
        bench.cool()
        try:
            with machine_of(self.run):
                measured = self._measurements(bench, cases)
        except CaseFailed as failure:
            measured = {case.id: Measurement(failure=failure) for case in cases}
        for case_id, done in measured.items():
            for inquiry in by_case[case_id]:
                metric = None if done.failure else done.metrics.get(inquiry.metric)
                value = _in_unit(metric, inquiry.suspect.change.unit)
                cause = bench.scrub(str(done.failure or f"it has no {inquiry.metric}"))
                yield inquiry, value, cause if value is None else None

    def _measurements(self, bench: Bench, cases: list[Case]) -> dict[str, Measurement]:
        benchmark = selection_of(self.run).suite.benchmark[cases[0].benchmark]
        if not benchmark.operators:
            with contender(self.run, cases[0], bench, self.hosts, is_extra=True) as it:
                return {cases[0].id: it.measure()}
        rounds = OperatorRounds(benchmark, bench.environment, cases[0])
        with bench.rig(rounds.parent, rounds.gpus) as rig:
            return {finished.case.id: finished.done for finished in rounds.measure(rig, cases)}


def _in_unit(metric: Metric | None, unit: str | None) -> float | None:
    if metric is None or metric.value is None:
        return None
    conversion = factor(metric.unit, unit)
    return None if conversion is None else metric.value * conversion


def by_case_id(inquiries: list[Inquiry]) -> dict[str, list[Inquiry]]:
    by_case = defaultdict(list)
    for inquiry in inquiries:
        by_case[inquiry.suspect.change.case_id].append(inquiry)
    return by_case
