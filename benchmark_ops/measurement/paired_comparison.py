"""One case's pairs of trials so far, and when they are enough."""

import random
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from benchmark_ops.measurement.case_metrics import CaseMetrics
from benchmark_ops.measurement.paired_profiles import SideProfile
from benchmark_ops.measurement.parents import Need
from benchmark_ops.measurement.trials import missing_metrics
from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.records import Case, Comparison, Direction, Provenance
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.stats.ratios import TAIL, Effect, Reading, effect_of, is_sharper, reading_of

FEWEST_PAIRS = 3  # whatever the budget, since fewer give no useful interval
PAIRS_TO_TRUST_A_SPREAD = 5  # fewer often agree by chance
# A metric that the case is not measured for is not worth the whole budget.
_MOST_PAIRS_FOR_OTHERS = 20

# A large difference is known well enough to within this share of itself.
_CLOSE_SHARE = 1 / 20
_ROUGH_SHARE = 1 / 4

Turns = Literal["steps", "trials"]


@dataclass
class _Series:
    """One metric's pairs of values, the baseline's first."""

    pairs: list[tuple[float, float]] = field(default_factory=list)
    corrected: list[tuple[float, float]] = field(default_factory=list)  # to the trials' own time
    turns: Turns = "trials"
    is_warmup: bool = False  # its one pair is from the first trials, and any other replaces it
    has_baseline: bool = False
    misses: int = 0  # pairs in which a side did not report it

    def clear(self) -> None:
        self.pairs.clear()
        self.corrected.clear()

    def best_pairs(self) -> list[tuple[float, float]]:
        if len(self.corrected) == len(self.pairs) and is_sharper(self.corrected, self.pairs):
            return self.corrected
        return self.pairs


class PairedComparison:
    """With `is_rough`, the verdict matters more than the size of a large difference."""

    def __init__(
        self, case: Case, benchmark: CommonKeys, budget: float, is_rough: bool = False
    ) -> None:
        self.case, self.budget, self._is_rough = case, budget, is_rough
        self.by_turns: list[str] = []  # the metrics that short turns give
        self.seconds = 0.0
        self.seconds_on_parents = 0.0  # a part of `seconds`
        self.failure: CaseFailed | None = None
        self.provenances: list[Provenance] = []  # these two have the baseline's first
        self.profiles: list[SideProfile] = []
        self.definitions = CaseMetrics(benchmark.metrics, benchmark.smallest_change)
        self._series: dict[str, _Series] = {}
        self._reported: set[str] = set()  # by either side
        self._own_metrics = 1  # how many are judged, without the secondary ones
        self._tries: Counter[str] = Counter()  # a metric may be absent from a pair that sought it

    def read(self, observations: list[Observation], names: list[str]) -> list[Observation]:
        """Return both sides' trials in the candidate's units. Raises `CaseFailed` for a bad one."""
        read = {side: self.definitions.read(observations[side]) for side in (1, 0)}
        for side, observation in sorted(read.items()):
            self._reported.update(observation.samples.values)
            if failure := missing_metrics(observation):
                raise failure.in_part(names[side])
        self._own_metrics = max(1, sum(not self._is_secondary(name) for name in self.judged()))
        return [read[0], read[1]]

    @contextmanager
    def keeping_failure(self) -> Iterator[None]:
        """A failure in the body is this case's alone."""
        try:
            yield
        except CaseFailed as failure:
            self.failure = failure

    def add_warmup(self, pair: list[Observation]) -> None:
        """Keep the first pair's values, which count only until another pair has them too."""
        self._add(pair, self.judged(), "trials", is_warmup=True)

    def add(self, pair: list[Observation], turns: Turns) -> None:
        """Keep the values of a pair that has been `read`, for the metrics that such turns give."""
        by_steps = turns == "steps"
        sought = [name for name in self._collected() if (name in self.by_turns) == by_steps]
        self._add(pair, sought, turns, is_warmup=False)

    def _add(
        self, pair: list[Observation], sought: list[str], turns: Turns, is_warmup: bool
    ) -> None:
        baseline, candidate = (observation.samples.values for observation in pair)
        for name in sought:
            self._tries[name] += not is_warmup
            series = self._series.setdefault(name, _Series())
            series.has_baseline |= name in baseline
            if name not in baseline or name not in candidate:
                series.misses += 1
                continue
            if series.is_warmup or series.turns != turns:
                series.clear()
            series.pairs.append((baseline[name], candidate[name]))
            old, new = (self._in_own_time(name, observation) for observation in pair)
            if old and new:
                series.corrected.append((old, new))
            series.turns, series.is_warmup = turns, is_warmup

    def _in_own_time(self, name: str, observation: Observation) -> float | None:
        """Return a time or a speed as it would be had the trial never waited for a core."""
        share, value = observation.own_share, observation.samples.values[name]
        if not share or name == "cpu_time":
            return None
        quantity = meaning_of(name, self.definitions.specs[name].unit).quantity
        if quantity == "time":
            return value * share
        if quantity == "speed":
            return value / share
        return None

    def judged(self) -> list[str]:
        """Return the metrics that get a verdict, those that the case is measured for first."""
        specs = self.definitions.specs
        reported = [name for name in specs if name in self._reported and specs[name].is_judged]
        others = [name for name in reported if not self._is_sought(name)]
        return self.definitions.primary + others

    def open_metrics(self, most_pairs: int) -> list[str]:
        """Return the metrics that need another pair, that with the fewest so far first."""
        if self.failure:
            return []
        most_tries = FEWEST_PAIRS if self.seconds >= self.budget else most_pairs
        unknown = [
            name
            for name in self.judged()
            if self._tries[name] < most_tries and not self._is_known(name)
        ]
        return sorted(unknown, key=self._tries.__getitem__)

    def is_open(self, name: str) -> bool:
        return name in self.judged() and not self._is_known(name)

    def has_other_metrics_open(self) -> bool:
        """Return whether a metric that the case is not measured for needs another pair."""
        primary = self.definitions.primary
        return any(not self._is_known(name) for name in self.judged() if name not in primary)

    def parents_needed(self) -> Need:
        """Return which parents the next pair must be forked from."""
        for name in self.definitions.primary:
            # The difference may be the luck of one pair of parents.
            if self._pairs(name) and self._reading(name, self._effect(name)) in ("more", "less"):
                return "fresh"
        return "varied"

    def comparisons(self, candidate: str) -> list[Comparison]:
        shared: dict[str, Any] = {
            **dict(self.case),
            "candidate": candidate,
            "seconds": self.seconds,
        }
        if self.failure:
            shared["verdict"] = "skipped" if self.failure.status == "skipped" else "failed"
            shared["is_expected"] = self.failure.is_expected
            return [Comparison(**shared, cause=str(self.failure))]
        comparisons = []
        for name in self.judged():
            findings = self._findings(name)
            # As in a night's results, what a case uses on the way is told only if it has moved.
            is_quiet = findings["verdict"] in ("same", "skipped")
            if not (is_quiet and self._is_secondary(name)):
                findings["is_secondary"] = self._is_secondary(name)
                comparisons.append(Comparison(**shared, **findings))
        return comparisons

    def _collected(self) -> list[str]:
        """Return the metrics that a further pair adds to."""
        return self.judged()

    def _is_sought(self, name: str) -> bool:
        return self.definitions.specs[name].role == "primary"

    def _is_secondary(self, name: str) -> bool:
        return self.definitions.specs[name].role == "secondary" and not self._is_sought(name)

    def _pairs(self, name: str) -> list[tuple[float, float]]:
        return self._series[name].best_pairs() if name in self._series else []

    def _effect(self, name: str) -> Effect:
        is_reciprocal = self.definitions.specs[name].is_reciprocal
        # The tail is shared, so that many metrics give no more false alarms than one does.
        return effect_of(self._pairs(name), is_reciprocal, TAIL / self._own_metrics)

    def _margin(self, name: str, effect: Effect) -> float:
        """Return the share of the baseline within which the two builds are the same."""
        spec = self.definitions.specs[name]
        return max(spec.smallest_share, spec.smallest_amount / effect.size)

    def _reading(self, name: str, effect: Effect) -> Reading | None:
        spec = self.definitions.specs[name]
        margin, smallest = spec.smallest_share, spec.smallest_amount
        if self._is_secondary(name):
            smallest = spec.smallest_change(effect.baseline)
        if len(self._pairs(name)) > 1 and (reading := reading_of(effect, margin, smallest)):
            return reading
        # A night does not look closer at such a metric either, unless it seems to have moved.
        is_still = abs(effect.candidate - effect.baseline) < max(smallest, effect.size * margin / 3)
        has_no_interval = len(self._pairs(name)) == 1
        if is_still and not self._is_sought(name) and (has_no_interval or self._is_secondary(name)):
            return "same"
        return None

    def _is_known(self, name: str) -> bool:
        count = len(self._pairs(name))
        if not count:
            return self._tries[name] >= FEWEST_PAIRS or not self._is_sought(name)
        effect = self._effect(name)
        reading = self._reading(name, effect)
        if self._is_sought(name):
            share = _ROUGH_SHARE if self._is_rough else _CLOSE_SHARE
            tolerance = max(self._margin(name, effect) / 2, share * abs(effect.value))
            is_tight = count >= PAIRS_TO_TRUST_A_SPREAD and effect.half_width <= tolerance
            return is_tight and reading is not None
        if reading == "same" or self._tries[name] >= _MOST_PAIRS_FOR_OTHERS:
            return True
        is_within_noise = abs(effect.value) < effect.half_width / 2
        return count >= PAIRS_TO_TRUST_A_SPREAD and (reading is not None or is_within_noise)

    def _findings(self, name: str) -> dict[str, Any]:
        spec, series = self.definitions.specs[name], self._series.get(name, _Series())
        findings: dict[str, Any] = {"metric": name, "unit": spec.unit, "better": spec.better}
        findings |= {"pairs": series.best_pairs(), "turns": series.turns}
        if not series.pairs:
            is_lost = series.has_baseline and not self._is_secondary(name)
            if is_lost or self.definitions.primary == [name]:
                return findings | {"verdict": "failed", "cause": "not both sides report it"}
            return findings | {"verdict": "skipped", "cause": "the baseline does not report it"}
        effect = self._effect(name)
        findings |= {
            "verdict": _verdict(self._reading(name, effect), spec.better),
            "margin": self._margin(name, effect),
            "baseline_value": effect.baseline,
            "candidate_value": effect.candidate,
        }
        ratios = effect.ratios()
        if ratios is None:
            return findings | {"cause": "the baseline is zero, so there is no ratio"}
        if len(series.pairs) == 1:
            return findings | {"ratio": ratios[0], "cause": "it was measured once on each side"}
        return findings | dict(zip(("ratio", "low", "high"), ratios, strict=True))


def _verdict(reading: Reading | None, better: Direction | None) -> str:
    if reading not in ("more", "less"):
        return reading or "inconclusive"
    if better is None:
        return "different"
    return "improvement" if (reading == "more") == (better == "higher") else "regression"


def in_random_order() -> list[int]:
    return random.sample([0, 1], 2)
