"""What the repeats, and a comparison with the last good build, say about one suspect."""

from dataclasses import dataclass, field
from typing import Any

from benchmark_ops.records import Change, Comparison, Record
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.suspects import Suspect
from benchmark_ops.stats.new_level import Shift, shift_of
from benchmark_ops.stats.suspects import Judgement, judge, suspicions


class Settlement(Record):
    """With neither field, the suspect was dismissed."""

    change: Change | None = None
    unsettled: str | None = None  # why


@dataclass
class SuspectEvidence:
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
        """Whether tonight's build is worse than the last good one, or differs as was suspected."""
        seen = self.comparison
        if not seen or seen.verdict not in ("regression", "improvement", "different"):
            return False
        assert seen.candidate_value is not None and seen.baseline_value is not None
        is_as_suspected = (seen.candidate_value - seen.baseline_value) * self._shift > 0
        return is_as_suspected or seen.verdict == "regression"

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
            return self._confirmed(**self._as_compared(seen))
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

    def _as_compared(self, seen: Comparison) -> dict[str, Any]:
        """The builds' own difference. What is left of the shift is the machine's."""
        before, after, _, _ = self._levels()
        said = f"Confirmed beside the last good build, in {len(seen.pairs)} pairs of trials."
        findings: dict[str, Any] = {"evidence": "interleaved", "pairs": seen.pairs}
        if seen.ratio and before:
            findings |= seen.model_dump(include={"ratio", "low", "high"})
            findings |= {"after": before * seen.ratio}
            if abs(rest := after / before / seen.ratio - 1) > max(0.03, abs(seen.ratio - 1) / 2):
                said += f" Apart from that, the machine has moved by {rest:+.0%}."
        verdict = "shift" if seen.verdict == "different" else seen.verdict
        return findings | {"explanation": said, "verdict": verdict}

    def _levels(self) -> Shift:
        assert self._suspicion
        return shift_of(self.suspect.history, self._suspicion, self.repeats)

    def _old_build_has_moved(self) -> bool:
        before = self.suspect.change.before or 0
        return any((value - before) / self._shift > 0.5 for value in self.old_repeats)

    def _confirmed(self, **findings: Any) -> Settlement:
        before, after, low, high = self._levels()
        numbers: dict[str, Any] = {"before": before, "after": after, "repeats": tuple(self.repeats)}
        if before:
            low, high = sorted([low / before, high / before])
            numbers |= {"ratio": after / before, "low": low, "high": high}
        change = self.suspect.change.model_copy(update=numbers | {"level": after})
        verdict = "regression" if is_worse(change) else "improvement" if change.better else "shift"
        return Settlement(change=change.model_copy(update={"verdict": verdict} | findings))
