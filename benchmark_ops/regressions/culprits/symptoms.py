"""What is wrong with a bad build, and whether another build's comparison shows the same."""

import math
import re
from dataclasses import dataclass
from typing import Literal, Self

from benchmark_ops.records import Change, Comparison, Followed

Mark = Literal["good", "bad", "unknown"]

# A build is bad from this share of the last one's regression on. A smaller one is another matter.
_BAD_SHARE = 1 / 3
# One that seems to have less is good once this share is ruled out, which takes far fewer pairs.
_RULED_OUT_SHARE = 2 / 3
# One step must bring this share of it. Otherwise it is only the step at which a creep got that far.
_STEP_SHARE = 1 / 6
_NEARLY_ALL = 0.8  # the whole regression has an error of its own
# Paths, hashes, line numbers and durations differ between two builds that fail alike.
_PARTICULARS = re.compile(r"\S*[/\d]\S*")
_NOT_RUN = ("failed", "skipped")


@dataclass(frozen=True)
class Symptom:
    """`seen` is a `regression` or a `failed` comparison of the last build with the first."""

    seen: Comparison

    @classmethod
    def of(cls, change: Change) -> Self:
        """Return that of a night's regression."""
        keys = {"benchmark", "environment", "params", "metric", "verdict", "ratio"}
        return cls(Comparison(id=change.case_id, candidate="", **change.model_dump(include=keys)))

    @property
    def followed(self) -> Followed:
        return Followed(**self.seen.model_dump(include={"benchmark", "params", "metric"}))

    @property
    def to_mark(self) -> Followed:
        """The same, for a comparison that need only show whether a build is good or bad."""
        if not self.seen.ratio or math.isinf(self.size):
            return self.followed
        thresholds = self.seen.ratio**_BAD_SHARE, self.seen.ratio**_RULED_OUT_SHARE
        return self.followed.model_copy(update={"thresholds": thresholds})

    @property
    def is_failure(self) -> bool:
        return self.seen.verdict == "failed"

    @property
    def size(self) -> float:
        """How much worse the last build is, in logarithms."""
        ratio = self.seen.ratio
        return abs(math.log(ratio)) if ratio and ratio > 0 else math.inf

    def row_in(self, comparisons: list[Comparison]) -> Comparison:
        """Return the comparison of its case and metric, or one that says why there is none."""
        seen = self.seen
        case = (seen.benchmark, seen.params)
        rows = [row for row in comparisons if (row.benchmark, row.params) == case]
        for row in rows:
            if row.metric in (seen.metric, None) or seen.metric is None:
                return row
        fields = comparisons[0].model_dump(include={"id", "environment", "candidate"})
        fields |= {"benchmark": seen.benchmark, "params": seen.params, "metric": seen.metric}
        if rows:  # a secondary metric is listed only if it may have moved
            return Comparison(**fields, verdict="same")
        return Comparison(**fields, verdict="skipped", cause="it has no such case")

    def mark_of(self, row: Comparison) -> Mark:
        """`row` compares a build with the first."""
        if self.is_failure:
            return self._mark_of_failure(row)
        if row.verdict in _NOT_RUN:
            return "unknown"
        threshold = _BAD_SHARE * self.size
        if math.isinf(threshold) or row.ratio is None or row.low is None or row.high is None:
            by_verdict: dict[str, Mark] = {"regression": "bad", "inconclusive": "unknown"}
            return by_verdict.get(row.verdict, "good")
        least, most = sorted([self._worsening(row.low), self._worsening(row.high)])
        is_beyond = self._worsening(row.ratio) >= threshold
        if least >= threshold or (is_beyond and row.verdict == "regression"):
            return "bad"
        is_ruled_out = most < _RULED_OUT_SHARE * self.size
        if not is_beyond and (is_ruled_out or row.verdict != "inconclusive"):
            return "good"
        return "unknown"

    def is_step(self, row: Comparison) -> bool:
        """Return whether a comparison of the first bad build with the last good one shows it."""
        if self.is_failure:
            return self._mark_of_failure(row) == "bad"
        return self._shows(row, _STEP_SHARE)

    def is_most_of_it(self, row: Comparison) -> bool:
        return self._shows(row, 1 / 2)

    def is_exceeded_by(self, step: Comparison) -> bool:
        """Return whether one step brings clearly more than the whole, so that some was undone."""
        if self.is_failure or math.isinf(self.size) or step.low is None or step.high is None:
            return False
        return min(map(self._worsening, (step.low, step.high))) > self.size / _NEARLY_ALL

    def rest_after(self, step: Comparison) -> float | None:
        """Return the ratio that a step leaves unexplained, if it clearly leaves much."""
        if not self.seen.ratio or not step.ratio or step.low is None or step.high is None:
            return None
        is_short = max(map(self._worsening, (step.low, step.high))) < _NEARLY_ALL * self.size
        return self.seen.ratio / step.ratio if is_short else None

    def _shows(self, row: Comparison, share: float) -> bool:
        if row.verdict != "regression":
            return False
        if row.ratio is None or math.isinf(self.size):
            return True
        return self._worsening(row.ratio) >= share * self.size

    def _mark_of_failure(self, row: Comparison) -> Mark:
        """A build that fails in another way may never have got as far."""
        if row.verdict not in _NOT_RUN:
            return "good"
        if row.verdict == "failed" and _way_of_failing(row) == _way_of_failing(self.seen):
            return "bad"
        return "unknown"

    def _worsening(self, ratio: float) -> float:
        assert self.seen.ratio is not None
        gain = math.log(ratio) if ratio > 0 else -math.inf
        return gain if self.seen.ratio > 1 else -gain


def symptoms_in(comparisons: list[Comparison]) -> list[Symptom]:
    """Return the regressions, the worst first, and then the failures."""
    symptoms = [Symptom(row) for row in comparisons if row.verdict in ("regression", "failed")]
    return sorted(symptoms, key=lambda symptom: (symptom.is_failure, -symptom.size))


def _way_of_failing(row: Comparison) -> str:
    cause = row.cause or ""
    for prefix in (f"environment {row.candidate}: ", f"{row.candidate}: "):
        cause = cause.removeprefix(prefix)
    return _PARTICULARS.sub("", cause)
