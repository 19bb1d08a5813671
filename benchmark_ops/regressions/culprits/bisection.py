"""Finds the first bad build in an ordered list, and checks it against the last good one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Comparison, Followed, Side
from benchmark_ops.regressions.culprits.symptoms import Mark, Symptom, symptoms_in

# Compares a candidate with a baseline, on all cases or on the one that is followed.
Compare = Callable[[Side, Side, Followed | None], list[Comparison]]
# The same for builds that are known by their positions, and for the followed metric alone.
CompareAt = Callable[[int, int, Followed], Comparison]

_MOST_SEARCHES = 3  # one wrong mark is put right by the next, and a creep never is


class Bounds(NamedTuple):
    good: int  # the last good build
    bad: int  # the first that is known to be bad
    step: Comparison | None  # of those two, if it shows the symptom
    doubt: str | None  # why no single build is named


class Bisection(NamedTuple):
    last_good: Side
    suspects: list[Side]
    doubt: str | None
    tried: list[Comparison]  # the first has what was followed
    not_followed: list[Comparison]

    @property
    def first_bad(self) -> Side | None:
        return None if self.doubt else self.suspects[0]


def bisect(builds: list[Side], compare: Compare, reverts: Sequence[int] = ()) -> Bisection:
    """Return where the last build's worst regression began, or its failure if it has none."""
    first, last = builds[0], builds[-1]
    comparisons = compare(first, last, None)
    symptoms = symptoms_in(comparisons)
    if not symptoms:
        outcomes = "; ".join(dict.fromkeys(row.cause or row.verdict for row in comparisons))
        raise StepFailed(f"{last.title} was not shown to be worse than {first.title}: {outcomes}")
    symptom, *others = symptoms
    tried = [symptom.seen]

    def compare_at(baseline: int, candidate: int, followed: Followed) -> Comparison:
        tried.append(symptom.row_in(compare(builds[baseline], builds[candidate], followed)))
        return tried[-1]

    good, bad, _, doubt = Bisector(len(builds), compare_at, symptom, symptom.seen, reverts).run()
    not_followed = [other.seen for other in others]
    return Bisection(builds[good], builds[good + 1 : bad + 1], doubt, tried, not_followed)


class Bisector:
    """The search itself. It asks the same questions again when it gets the same answers."""

    def __init__(
        self,
        count: int,
        compare: CompareAt,
        symptom: Symptom,
        ends: Comparison | None = None,
        reverts: Sequence[int] = (),
    ) -> None:
        """`ends` compares the last of the `count` builds with the first, if that has been done.

        `reverts` are builds that may be good again after a bad one.
        """
        self._reverts = reverts
        self._compare, self._symptom, self._ends = compare, symptom, ends
        self._last = count - 1
        self._marks: dict[int, Mark] = {}  # of the builds between the first and the last

    def run(self) -> Bounds:
        if self._symptom.is_failure:
            self._check_that_first_runs()
        searches = 0
        while True:
            good, bad = self._narrow()
            step = self._step(good, bad)
            if not self._symptom.is_step(step):
                searches += 1
                if searches == _MOST_SEARCHES:
                    return Bounds(0, self._last, None, self._why_not(step))
                self._marks.pop(good, None)
                self._marks.pop(bad, None)
            elif not self._find_later_good(bad, step):
                doubt = None
                if bad - good > 1:
                    doubt = "some builds could not be judged, so more than one is left"
                return Bounds(good, bad, step, doubt)

    def left(self) -> tuple[int, int]:
        """Return the last good build and the first bad one, as far as the marks show."""
        bad = min(self._marked("bad"), default=self._last)
        good = max((index for index in self._marked("good") if index < bad), default=0)
        return good, bad

    def _narrow(self) -> tuple[int, int]:
        while True:
            good, bad = self.left()
            untried = [index for index in range(good + 1, bad) if index not in self._marks]
            if not untried:
                return good, bad
            middle = min(untried, key=lambda index: abs(2 * index - good - bad))
            self._mark(middle)

    def _find_later_good(self, bad: int, step: Comparison) -> bool:
        """A step that was undone is no culprit. If one was, forget the builds up to there."""
        later: Sequence[int] = range(bad + 1, self._last)
        if not self._symptom.is_exceeded_by(step):
            later = [index for index in later if index in self._reverts]
        for index in later:
            if index not in self._marks and self._mark(index) == "good":
                self._marks = {key: mark for key, mark in self._marks.items() if key >= index}
                return True
        return False

    def _mark(self, index: int) -> Mark:
        row = self._compare(0, index, self._symptom.to_mark)
        self._marks[index] = self._symptom.mark_of(row)
        return self._marks[index]

    def _marked(self, mark: Mark) -> list[int]:
        return [index for index, own in self._marks.items() if own == mark]

    def _step(self, good: int, bad: int) -> Comparison:
        if self._ends and (good, bad) == (0, self._last):
            return self._ends
        return self._compare(good, bad, self._symptom.followed)

    def _why_not(self, step: Comparison) -> str:
        pair = f"{step.candidate} against {step.environment}"
        if self._symptom.is_failure:
            return f"{pair} does not show the failure, so it may come and go"
        if step.verdict in ("failed", "skipped", "inconclusive"):
            return f"{pair} could not be judged: {step.cause or 'its pairs were too noisy'}"
        return f"{pair} does not show the regression, so it may have added up"

    def _check_that_first_runs(self) -> None:
        """A comparison ends at whichever side fails first, which hides whether the other would."""
        row = self._compare(0, 0, self._symptom.followed)
        if self._symptom.mark_of(row) != "good":
            raise StepFailed(f"the first build is no good one: {row.cause}")
