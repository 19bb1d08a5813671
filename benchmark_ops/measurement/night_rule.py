"""When a night's pairs of one metric are enough, and what they show. See docs/method.md.

A cheap screen clears a metric or passes it on. Only a proof, from new pairs, calls it different.
"""

import math
from dataclasses import dataclass
from typing import Literal

from benchmark_ops.measurement.paired_comparison import FEWEST_PAIRS, PAIRS_TO_TRUST_A_SPREAD
from benchmark_ops.records import MetricSpec
from benchmark_ops.stats.ratios import Effect, Pairs, Reading, effect_of, errors_within

Ending = Reading | Literal["inconclusive"]
Suspicion = Literal["maybe more", "maybe less"]

_STRICT_TAIL = 0.001  # at the first look. It shrinks with the pairs, since each look is a chance
# The interval of two builds that are the same may reach this far beyond the margin.
_REACH = 1.2
# A slowdown in three trials of ten misses this many pairs less than one time in thirty.
_PAIRS_TO_SEE_A_RARE_SLOWDOWN = 10
# A screen this far along knows its scatter, and has met any slowdown that is worth a proof.
_PAIRS_TO_GIVE_UP = 15
_SHARE_TO_GIVE_UP = 0.25
_PAIRS_TO_PROVE = 8
_EXACT_PAIRS_TO_PROVE = 4  # a coarse counter can repeat itself by chance
_MOST_PAIRS_FOR_A_SIZE = 40  # of a change that is already proven
_SIZE_SHARE = 0.2  # a large change need only be known to this share of itself
# One slow trial among steady ones lies just beyond this many standard errors, and is worth a proof.
_DEEP_IN_THE_NOISE = 0.9
_BENEFIT_OF_THE_DOUBT = 1.5  # standard errors by which a change may be larger than it looks


@dataclass(frozen=True)
class NightRule:
    spec: MetricSpec
    metrics: int = 1  # how many share the chance of a false call

    def screen(
        self, pairs: Pairs, is_cheap: bool, is_last: bool, pairs_left: float
    ) -> Ending | Suspicion | None:
        """Return how the screen ends, or None if it needs another pair.

        `pairs_left` is how many a proof could have.
        """
        if len(pairs) < FEWEST_PAIRS:
            return None
        effect = effect_of(pairs, self.spec.is_reciprocal)
        size = abs(effect.value)
        suspicion: Suspicion = "maybe more" if effect.value > 0 else "maybe less"
        if len(pairs) < PAIRS_TO_TRUST_A_SPREAD and not _are_exact(pairs) and not is_last:
            return None
        if self._is_large(effect) and size > effect.half_width:
            return suspicion
        seeks_rare_slowdown = is_cheap and len(pairs) < _PAIRS_TO_SEE_A_RARE_SLOWDOWN
        if self._is_same(effect) and (is_last or not seeks_rare_slowdown):
            return "same"
        if not is_last:
            return None
        stands_out = self._is_large(effect) and size > _DEEP_IN_THE_NOISE * effect.error
        if stands_out and self._can_prove(size, effect, len(pairs), pairs_left):
            return suspicion
        return "inconclusive"

    def is_out_of_reach(self, pairs: Pairs, share_of_time: float) -> bool:
        """Return whether a screen that has had this share of its time could not clear it in all."""
        if len(pairs) < _PAIRS_TO_GIVE_UP or share_of_time < _SHARE_TO_GIVE_UP:
            return False
        effect = effect_of(pairs, self.spec.is_reciprocal)
        return effect.half_width * math.sqrt(share_of_time) > _REACH * self._margin(effect)

    def prove(self, pairs: Pairs, suspicion: Suspicion, pairs_left: float) -> Ending | None:
        """Return how the proof ends, or None if it needs another pair."""
        count, is_last = len(pairs), pairs_left < 1
        if count < FEWEST_PAIRS:
            return None
        effect = effect_of(pairs, self.spec.is_reciprocal)
        size = effect.value if suspicion == "maybe more" else -effect.value
        margin = self._margin(effect)
        if self._is_large(effect) and self._can_prove(size, effect, count, count):
            fewest = _EXACT_PAIRS_TO_PROVE if _are_exact(pairs) else _PAIRS_TO_PROVE
            is_sized = effect.half_width <= max(margin / 2, _SIZE_SHARE * size)
            if is_last or count >= _MOST_PAIRS_FOR_A_SIZE or (is_sized and count >= fewest):
                return "more" if effect.value > 0 else "less"
            return None
        if count < _PAIRS_TO_SEE_A_RARE_SLOWDOWN and not is_last:
            return None
        if self._is_same(effect):
            return "same"
        largest = size + _BENEFIT_OF_THE_DOUBT * effect.error
        has_hope = self._can_prove(largest, effect, count, count + pairs_left)
        return None if has_hope and not is_last else "inconclusive"

    def _can_prove(self, size: float, effect: Effect, pairs_so_far: int, pairs: float) -> bool:
        """Return whether so many pairs, as scattered as those so far, show a change of `size`."""
        pairs = max(pairs, FEWEST_PAIRS)
        error = effect.error * math.sqrt(pairs_so_far / pairs)
        tail = _STRICT_TAIL * FEWEST_PAIRS / pairs / self.metrics
        half_width = errors_within(tail, pairs * effect.evenness) * error
        return size - half_width > self._margin(effect) / 3

    def _margin(self, effect: Effect) -> float:
        return max(self.spec.smallest_share, self.spec.smallest_amount / effect.size)

    def _is_large(self, effect: Effect) -> bool:
        return abs(effect.candidate - effect.baseline) / effect.size >= self._margin(effect)

    def _is_same(self, effect: Effect) -> bool:
        if self._is_large(effect):
            return False
        margin = self._margin(effect)
        return abs(effect.value) + effect.half_width < _REACH * margin


def _are_exact(pairs: Pairs) -> bool:
    return len(set(pairs)) == 1
