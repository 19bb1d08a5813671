"""A comparison within a search for a culprit, which asks about known regressions only."""

from benchmark_ops.measurement.paired_comparison import PAIRS_TO_TRUST_A_SPREAD, PairedComparison
from benchmark_ops.records import Case, Comparison
from benchmark_ops.schema.common_keys import CommonKeys


class FollowedComparison(PairedComparison):
    """Judges only `metrics`. `thresholds` may end it early, as `Followed` says."""

    def __init__(
        self,
        case: Case,
        benchmark: CommonKeys,
        budget: float,
        metrics: list[str],
        thresholds: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(case, benchmark, budget, is_rough=True)
        self._metrics, self._thresholds = metrics, thresholds

    def judged(self) -> list[str]:
        return [name for name in self._metrics if name in self._reported]

    def comparisons(self, candidate: str) -> list[Comparison]:
        rows = super().comparisons(candidate)
        if self.failure:
            return rows
        absent = {"candidate": candidate, "verdict": "skipped", "cause": "neither build reports it"}
        missing = [name for name in self._metrics if name not in self._reported]
        return rows + [Comparison(**dict(self.case) | absent, metric=name) for name in missing]

    def _is_sought(self, name: str) -> bool:
        return name in self._metrics

    def _is_known(self, name: str) -> bool:
        has_spread = len(self._pairs(name)) >= PAIRS_TO_TRUST_A_SPREAD
        if has_spread and self._is_on_one_side(name):
            return True
        return super()._is_known(name)

    def _is_on_one_side(self, name: str) -> bool:
        ratios = self._effect(name).ratios()
        if not self._thresholds or not ratios:
            return False
        ratio, low, high = ratios
        near, far = self._thresholds
        if far > near:
            return low > near or (ratio < near and high < far)
        return high < near or (ratio > near and low > far)
