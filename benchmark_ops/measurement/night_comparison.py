"""One case's pairs with its reference build: each metric is screened, and a suspect is proved."""

import math
import time
from typing import Any, NamedTuple

from benchmark_ops.measurement.night_rule import Ending, NightRule, Suspicion
from benchmark_ops.measurement.paired_comparison import FEWEST_PAIRS, PairedComparison
from benchmark_ops.measurement.parents import Need
from benchmark_ops.records import Case
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.stats.ratios import Effect, Reading, effect_of

_SCREEN_SHARE = 1 / 3  # of the benchmark's own budget
_SHORTEST_SCREEN_SECONDS = 1.0  # an operator's share would hold too few pairs
_CHEAP_SECONDS = 1.8  # within these, a screen takes more pairs than its interval needs


class _Proof(NamedTuple):
    suspicion: Suspicion
    began: float  # in the comparison's own seconds


class NightComparison(PairedComparison):
    """Judges only `metrics`, and gives a row for each of them."""

    def __init__(
        self,
        case: Case,
        benchmark: CommonKeys,
        budget: float,
        metrics: list[str],
        deadline: float = math.inf,
    ) -> None:
        """`deadline` is on the monotonic clock, and so also counts what a batch's cases share."""
        super().__init__(case, benchmark, budget)
        self._metrics, self._deadline = metrics, deadline
        own_seconds = max(benchmark.budget * _SCREEN_SHARE, _SHORTEST_SCREEN_SECONDS)
        self._screen_seconds = own_seconds
        self._cheap_seconds = min(own_seconds, _CHEAP_SECONDS)
        self._proofs: dict[str, _Proof] = {}
        self._endings: dict[str, Ending] = {}

    def judged(self) -> list[str]:
        return self._metrics

    def open_metrics(self, most_pairs: int) -> list[str]:
        """Also moves each metric on to its next stage. `most_pairs` holds for each stage."""
        if self.failure:
            return []
        for name in self._collected():
            if not self._can_be_paired(name):
                self._endings[name] = "inconclusive"
            elif name in self._proofs:
                self._prove(name, most_pairs)
            else:
                self._screen(name, most_pairs)
        return sorted(self._collected(), key=self._tries.__getitem__)

    def parents_needed(self) -> Need:
        is_proving = any(name in self._proofs for name in self._collected())
        return "fresh" if is_proving else "alike"

    def _collected(self) -> list[str]:
        return [name for name in self._metrics if name not in self._endings]

    def _can_be_paired(self, name: str) -> bool:
        """Return False if the first trials lacked it, or once several pairs have."""
        return name in self._reported and self._series[name].misses < FEWEST_PAIRS

    def _screen(self, name: str, most_pairs: int) -> None:
        # Importing a framework could otherwise take all of a model's screen.
        seconds = self._screen_seconds + self.seconds_on_parents
        is_last = self.seconds >= min(seconds, self.budget) or self._tries[name] >= most_pairs
        is_last |= self._rule(name).is_out_of_reach(self._pairs(name), self.seconds / seconds)
        is_last |= time.monotonic() >= self._deadline
        is_cheap = self.seconds < self._cheap_seconds
        pairs_left = min(most_pairs, self._affordable_pairs(name))
        ending = self._rule(name).screen(self._pairs(name), is_cheap, is_last, pairs_left)
        if ending in ("maybe more", "maybe less"):
            # The pairs that raised the suspicion would overstate the change.
            self._series[name].clear()
            self._tries[name] = 0
            self._proofs[name] = _Proof(ending, self.seconds)
        elif ending:
            self._endings[name] = ending

    def _prove(self, name: str, most_pairs: int) -> None:
        pairs_left = min(most_pairs - self._tries[name], self._affordable_pairs(name))
        ending = self._rule(name).prove(self._pairs(name), self._proofs[name].suspicion, pairs_left)
        if ending:
            self._endings[name] = ending

    def _affordable_pairs(self, name: str) -> float:
        """Return how many more pairs the budget holds, at the cost of this stage's."""
        if time.monotonic() >= self._deadline:
            return 0
        spent = self.seconds
        if name in self._proofs:
            spent -= self._proofs[name].began
        if spent <= 0:
            return math.inf
        return max(0, self.budget - self.seconds) / spent * self._tries[name]

    def _rule(self, name: str) -> NightRule:
        return NightRule(self.definitions.specs[name], len(self._metrics))

    def _is_sought(self, name: str) -> bool:
        return name in self._metrics

    def _is_secondary(self, name: str) -> bool:
        return False

    def _is_known(self, name: str) -> bool:
        return name in self._endings

    def _effect(self, name: str) -> Effect:
        return effect_of(self._pairs(name), self.definitions.specs[name].is_reciprocal)

    def _reading(self, name: str, effect: Effect) -> Reading | None:
        ending = self._endings.get(name)
        return None if ending == "inconclusive" else ending

    def _findings(self, name: str) -> dict[str, Any]:
        if name not in self._reported:
            return {"metric": name, "verdict": "skipped", "cause": "neither build reports it"}
        return super()._findings(name)
