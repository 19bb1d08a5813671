"""One case's pairs of trials so far, and when they are enough."""

import random
from dataclasses import dataclass, field
from typing import Any

from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.replication import FEWEST_TRIALS, MOST_TRIALS
from benchmark_ops.records import Case, Comparison, Metric
from benchmark_ops.stats.intervals import FEWEST_TRIALS_FOR_TOLERANCE
from benchmark_ops.stats.ratios import effect_of, reading_of

MARGIN = 0.03  # within which two builds are the same; the ratio is wanted to half of it

Values = dict[str, float]


@dataclass
class Contest:
    case: Case
    budget: float
    margins: dict[str, float] = field(default_factory=dict)  # by default, the deciding metrics
    is_rough: bool = False
    metrics: dict[str, Metric] = field(default_factory=dict)
    pairs: list[tuple[Values, Values]] = field(default_factory=list)
    seconds: float = 0
    by_steps: bool = False
    failure: CaseFailed | None = None

    def is_over(self) -> bool:
        count = len(self.pairs)
        if self.failure or (count >= FEWEST_TRIALS and self.seconds >= self.budget):
            return True
        is_known = count >= FEWEST_TRIALS_FOR_TOLERANCE and all(map(self._is_known, self.margins))
        return is_known or count >= MOST_TRIALS

    def comparisons(self, candidate: str) -> list[Comparison]:
        shared: dict[str, Any] = {
            **dict(self.case),
            "candidate": candidate,
            "seconds": self.seconds,
        }
        if self.failure:
            shared["verdict"] = "skipped" if self.failure.status == "skipped" else "failed"
            return [Comparison(**shared, cause=str(self.failure))]
        shared["turns"] = "steps" if self.by_steps else "trials"
        return [Comparison(**shared, **self._findings(name)) for name in self.margins]

    def _values(self, name: str) -> list[tuple[float, float]]:
        return [(a[name], b[name]) for a, b in self.pairs if name in a and name in b]

    def _is_known(self, name: str) -> bool:
        if len(values := self._values(name)) < FEWEST_TRIALS_FOR_TOLERANCE:
            return not values
        effect, margin = effect_of(values), self.margins[name]
        tolerance = max(margin / 2, abs(effect.value) / 4 if self.is_rough else 0)
        return (effect.high - effect.low) / 2 <= tolerance and bool(reading_of(effect, margin))

    def _findings(self, name: str) -> dict[str, Any]:
        metric, values = self.metrics.get(name, Metric(value=None)), self._values(name)
        findings = {"metric": name, "unit": metric.unit, "better": metric.better, "pairs": values}
        if len(values) < 2:
            return findings | {"verdict": "failed", "cause": "not both sides report it"}
        effect = effect_of(values)
        reading = reading_of(effect, self.margins[name])
        verdict: str = reading or "inconclusive"
        if reading in ("more", "less"):
            is_better = (reading == "more") == (metric.better == "higher")
            verdict = "improvement" if is_better else "regression"
            verdict = verdict if metric.better else "different"
        ratios = effect.ratios()
        return findings | {
            **dict(zip(("ratio", "low", "high"), ratios or (), strict=False)),
            "verdict": verdict,
            "cause": None if ratios else "the baseline is zero, so there is no ratio",
            "margin": self.margins[name],
            "baseline_value": effect.baseline,
            "candidate_value": effect.baseline * ratios[0] if ratios else values[-1][1],
        }


def in_random_order() -> list[int]:
    return random.sample([0, 1], 2)
