"""What the repeats, and a comparison with the last good build, say about one suspect."""

from dataclasses import dataclass, field
from typing import Any

from benchmark_ops.changes.standing import is_worse
from benchmark_ops.changes.suspects import Suspect
from benchmark_ops.records import Change, Comparison, Record
from benchmark_ops.stats.suspects import Judgement, judge, shift_of, suspicions


class Settlement(Record):
    """With neither field, the suspect was dismissed."""

    change: Change | None = None
    unsettled: str | None = None  # why


@dataclass
class Inquiry:
    suspect: Suspect
    repeats: list[float] = field(default_factory=list)
    old_repeats: list[float] = field(default_factory=list)  # of the last good build
    comparison: Comparison | None = None
    not_compared: str = "that did not settle it within the budget"
    failure: str | None = None

    def __post_init__(self) -> None:
        [self._suspicion] = suspicions([self.suspect.history])

    @property
    def metric(self) -> str:
        return self.suspect.change.metric or ""

    @property
    def judgement(self) -> Judgement:
        """Of the repeats against the history."""
        if self.failure or not self._suspicion:
            return "unclear"
        return judge(self.suspect.history, self._suspicion, self.repeats)

    @property
    def is_reproduced(self) -> bool:
        """Whether tonight's build differs from the last good one in the way that was suspected."""
        seen = self.comparison
        if not seen or seen.verdict not in ("regression", "improvement", "different"):
            return False
        assert seen.candidate_value is not None and seen.baseline_value is not None
        return (seen.candidate_value - seen.baseline_value) * self._shift > 0

    @property
    def is_ruled_out(self) -> bool:
        """Whether the two builds are too alike to explain even half of the shift."""
        seen, before = self.comparison, self.suspect.change.before
        if not seen or seen.low is None or seen.high is None or not before or self.is_reproduced:
            return False
        return max((end - 1) * before / self._shift for end in (seen.low, seen.high)) < 0.5

    def settle(self) -> Settlement:
        judgement, seen = self.judgement, self.comparison
        if seen and self.is_reproduced:
            ratios = seen.model_dump(include={"ratio", "low", "high", "pairs"})
            said = f"Confirmed beside the last good build, in {len(seen.pairs)} pairs of trials."
            return self._confirmed(evidence="interleaved", explanation=said, **ratios)
        if judgement == "gone" or (judgement != "persists" and self.is_ruled_out):
            return Settlement()
        if judgement != "persists":
            why = "its budget ended" if judgement == "again" else "the repeats were not clear"
            return Settlement(unsettled=self.failure or why)
        if seen and self.is_ruled_out and self._old_build_has_moved():
            said, pairs = (
                "The last good build has moved as far tonight, so the cause is ",
                seen.pairs,
            )
            if any(each.kind == "code" for each in self.suspect.change.differences):
                said += "the edit to the benchmark, or the machine."
                return self._confirmed(evidence="history", explanation=said, pairs=pairs)
            said += "the machine, or something else that no pin covers."
            return self._confirmed(
                evidence="interleaved", explanation=said, pairs=pairs, verdict="machine"
            )
        said = (
            f"It persisted in {len(self.repeats)} more measurements. That is weaker evidence than "
            f"a comparison with the last good build: {self.not_compared}."
        )
        return self._confirmed(evidence="history", explanation=said)

    @property
    def _shift(self) -> float:
        return (self.suspect.change.after or 0) - (self.suspect.change.before or 0)

    def _old_build_has_moved(self) -> bool:
        before = self.suspect.change.before or 0
        return any((value - before) / self._shift > 0.5 for value in self.old_repeats)

    def _confirmed(self, **findings: Any) -> Settlement:
        assert self._suspicion
        before, after, low, high = shift_of(self.suspect.history, self._suspicion, self.repeats)
        numbers: dict[str, Any] = {"before": before, "after": after, "repeats": tuple(self.repeats)}
        if before:
            low, high = sorted([low / before, high / before])
            numbers |= {"ratio": after / before, "low": low, "high": high}
        change = self.suspect.change.model_copy(update=numbers)
        verdict = "regression" if is_worse(change) else "improvement" if change.better else "shift"
        return Settlement(change=change.model_copy(update={"verdict": verdict} | findings))
