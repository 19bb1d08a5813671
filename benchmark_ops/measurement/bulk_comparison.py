"""A comparison of one case among hundreds, where both time and false calls add up."""

import math

from benchmark_ops.measurement.paired_comparison import PAIRS_TO_TRUST_A_SPREAD, PairedComparison
from benchmark_ops.records import Case
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.stats.ratios import Effect, Reading, effect_of

_STRICT_TAIL = 0.001  # for a difference, since it is looked for after every pair
# Two copies of one build can differ by a few percent in some case, however often it is measured.
_MANY_CASES = 20
_SUSPECT_ERRORS = 1.5
_BUDGETS_FOR_A_SUSPECT = 3
_PAIRS_FOR_A_SUSPECT = 8  # however slow they are, since fewer could prove little
_PAIRS_TO_HOLD = 2  # after a difference first shows, each from new parents
_SIZE_SHARE = 1 / 4  # a difference need only be known to this share of itself
_PAIRS_TO_GIVE_UP = 8  # fewer tell too little of the scatter
_HOPE = 1.3  # the interval at the budget's end may be narrower than it now seems, by this much


class BulkComparison(PairedComparison):
    """It ends at its first verdict, or once none is in reach.

    It is one of `cases`. With `may_run_over`, a suspect gets more time than the budget.
    """

    def __init__(
        self, case: Case, benchmark: CommonKeys, budget: float, cases: int, may_run_over: bool
    ) -> None:
        super().__init__(case, benchmark, budget, is_rough=True)
        self._usual_budget, self._may_run_over = budget, may_run_over
        self._proven_share = 1 if cases >= _MANY_CASES else 1 / 3  # of the margin
        self._first_shown: dict[str, int] = {}  # at how many pairs

    def open_metrics(self, most_pairs: int) -> list[str]:
        self.budget = self._usual_budget
        for name in filter(self._is_suspect, self.definitions.primary):
            if self._may_run_over:
                is_short = len(self._pairs(name)) < _PAIRS_FOR_A_SUSPECT
                self.budget = math.inf if is_short else self._usual_budget * _BUDGETS_FOR_A_SUSPECT
        return super().open_metrics(most_pairs)

    def _excess(self, name: str, effect: Effect) -> float:
        """Return how far it seems to be beyond what a difference must be proven to exceed."""
        return abs(effect.value) - self._proven_share * self._margin(name, effect)

    def _is_suspect(self, name: str) -> bool:
        """Return whether it looks changed by a margin or more, and by more than its noise."""
        if len(self._pairs(name)) < 2:
            return False
        effect = self._effect(name)
        is_large = abs(effect.value) > self._margin(name, effect)
        return is_large and self._excess(name, effect) > _SUSPECT_ERRORS * effect.error

    def _reading(self, name: str, effect: Effect) -> Reading | None:
        reading = super()._reading(name, effect)
        if reading not in ("more", "less"):
            return reading
        is_reciprocal = self.definitions.specs[name].is_reciprocal
        strict = effect_of(self._pairs(name), is_reciprocal, _STRICT_TAIL)
        if self._excess(name, effect) > strict.half_width:
            return reading
        is_within = max(-effect.low, effect.high) < self._margin(name, effect)
        return "same" if is_within else None

    def _is_known(self, name: str) -> bool:
        count = len(self._pairs(name))
        if not self._is_sought(name) or count < PAIRS_TO_TRUST_A_SPREAD:
            return super()._is_known(name)
        effect = self._effect(name)
        margin, reading = self._margin(name, effect), self._reading(name, effect)
        if reading == "same":
            return True
        if reading:
            has_held = count >= self._first_shown.setdefault(name, count) + _PAIRS_TO_HOLD
            return has_held and effect.half_width <= max(
                margin / 2, _SIZE_SHARE * abs(effect.value)
            )
        if count < _PAIRS_TO_GIVE_UP:
            return False
        if self._excess(name, effect) > effect.error:  # it is a suspect, or may yet become one
            return False
        at_the_end = effect.half_width * math.sqrt(self.seconds / self.budget)
        return at_the_end > _HOPE * margin
