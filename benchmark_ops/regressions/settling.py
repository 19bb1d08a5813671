"""What the repeats, and a comparison with the last good build, say about one suspect."""

from dataclasses import dataclass, field
from typing import Any

from benchmark_ops.records import Change, Comparison, Record, Verdict
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.suspects import Suspect
from benchmark_ops.stats.new_level import Shift, shift_of
from benchmark_ops.stats.suspects import Judgement, judge, suspicions

# A cause explains a shift if it accounts for this share of it, since no other can then be larger.
EXPLAINING_SHARE = 0.5
# The machine's part of a shift is mentioned if it is over 3%, which machines often move by, and
# over half of the builds' own difference.
SMALLEST_MACHINE_MOVE = 0.03
SMALLEST_MACHINE_SHARE = 0.5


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
        """Return what the repeats say against the history."""
        if self.failure or not self._suspicion:
            return "unclear"
        return judge(self.suspect.history, self._suspicion, self.repeats)

    @property
    def is_reproduced(self) -> bool:
        """Return whether tonight's build is worse than the last good one, or as was suspected."""
        comparison = self.comparison
        if comparison is None:
            return False
        if comparison.verdict == "regression":
            return True
        if comparison.verdict not in ("improvement", "different"):
            return False
        assert comparison.candidate_value is not None and comparison.baseline_value is not None
        difference = comparison.candidate_value - comparison.baseline_value
        return difference * self._shift > 0

    @property
    def is_ruled_out(self) -> bool:
        """Return whether the two builds are too alike to explain the shift."""
        comparison, before = self.comparison, self.suspect.change.before
        if comparison is None or comparison.low is None or comparison.high is None:
            return False
        if not before or self.is_reproduced:
            return False
        differences = [(ratio - 1) * before for ratio in (comparison.low, comparison.high)]
        return all(difference / self._shift < EXPLAINING_SHARE for difference in differences)

    def settle(self) -> Settlement:
        """Return what the evidence so far comes to."""
        if self.is_reproduced:
            return Settlement(change=self._change_of_build())
        judgement = self.judgement
        if judgement == "persists":
            if self.is_ruled_out and self._old_build_has_moved():
                return Settlement(change=self._change_of_both_builds())
            return Settlement(change=self._change_that_persisted())
        if judgement == "gone" or self.is_ruled_out:
            return Settlement()
        if self.failure:
            return Settlement(unsettled=self.failure)
        if judgement == "again":
            return Settlement(unsettled="its budget ended")
        return Settlement(unsettled="the repeats were not clear")

    @property
    def _shift(self) -> float:
        change = self.suspect.change
        assert change.before is not None and change.after is not None
        return change.after - change.before

    def _old_build_has_moved(self) -> bool:
        before = self.suspect.change.before
        assert before is not None
        return any((value - before) / self._shift > EXPLAINING_SHARE for value in self.old_repeats)

    def _change_of_build(self) -> Change:
        """Return the builds' own difference. What is left of the shift is the machine's."""
        comparison = self.comparison
        assert comparison
        pairs, ratio = comparison.pairs, comparison.ratio
        explanation = f"Confirmed beside the last good build, in {len(pairs)} pairs of trials."
        fields = comparison.model_dump(include={"verdict", "pairs"})
        if comparison.verdict == "different":
            fields["verdict"] = "shift"
        levels = self._levels()
        if ratio and levels.before:
            fields |= comparison.model_dump(include={"ratio", "low", "high"})
            fields["after"] = levels.before * ratio
            machine_move = levels.after / levels.before / ratio - 1
            smallest_move = max(SMALLEST_MACHINE_MOVE, SMALLEST_MACHINE_SHARE * abs(ratio - 1))
            if abs(machine_move) > smallest_move:
                explanation += f" Apart from that, the machine has moved by {machine_move:+.0%}."
        return self._confirmed(evidence="interleaved", explanation=explanation, **fields)

    def _change_of_both_builds(self) -> Change:
        assert self.comparison
        pairs = self.comparison.pairs
        explanation = "The last good build has moved as far tonight, so the cause is "
        if any(difference.kind == "code" for difference in self.suspect.change.differences):
            explanation += "the edit to the benchmark, or the machine."
            return self._confirmed(evidence="history", explanation=explanation, pairs=pairs)
        explanation += "the machine, or something else that no pin covers."
        return self._confirmed(
            verdict="machine", evidence="interleaved", explanation=explanation, pairs=pairs
        )

    def _change_that_persisted(self) -> Change:
        explanation = (
            f"It persisted in {len(self.repeats)} more measurements. That is weaker evidence than "
            f"a comparison with the last good build: {self.not_compared}."
        )
        return self._confirmed(evidence="history", explanation=explanation)

    def _confirmed(self, **fields: Any) -> Change:
        """Return the change as the repeats have it, but for `fields`."""
        before, after, low, high = self._levels()
        numbers: dict[str, Any] = {"before": before, "after": after, "level": after}
        numbers["repeats"] = tuple(self.repeats)
        if before:
            numbers["ratio"] = after / before
            numbers["low"], numbers["high"] = sorted([low / before, high / before])
        change = self.suspect.change.model_copy(update=numbers)
        return change.model_copy(update={"verdict": _verdict_by_direction(change)} | fields)

    def _levels(self) -> Shift:
        assert self._suspicion
        return shift_of(self.suspect.history, self._suspicion, self.repeats)


def _verdict_by_direction(change: Change) -> Verdict:
    if not change.better:
        return "shift"
    if is_worse(change):
        return "regression"
    return "improvement"
