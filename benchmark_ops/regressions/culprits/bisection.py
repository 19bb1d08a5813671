"""Finds the first bad build in an ordered list, and checks it against the last good one."""

import glob
from collections.abc import Callable
from typing import NamedTuple

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Comparison, Side
from benchmark_ops.regressions.culprits.symptoms import Mark, Symptom, symptoms_in

# Compares a candidate with a baseline, on all benchmarks or on those that the globs name.
Compare = Callable[[Side, Side, tuple[str, ...] | None], list[Comparison]]

_MOST_SEARCHES = 3  # one wrong mark is put right by the next, and a creep never is


class Bisection(NamedTuple):
    last_good: Side
    suspects: list[Side]
    doubt: str | None  # why no single build is named
    tried: list[Comparison]  # the first has what was followed
    not_followed: list[Comparison]

    @property
    def first_bad(self) -> Side | None:
        return None if self.doubt else self.suspects[0]


def bisect(builds: list[Side], compare: Compare) -> Bisection:
    """Return where the last build's worst regression began, or its failure if it has none."""
    first, last = builds[0], builds[-1]
    comparisons = compare(first, last, None)
    symptoms = symptoms_in(comparisons)
    if not symptoms:
        outcomes = "; ".join(dict.fromkeys(row.cause or row.verdict for row in comparisons))
        raise StepFailed(f"{last.title} was not shown to be worse than {first.title}: {outcomes}")
    search = _Search(builds, compare, symptoms[0])
    good, bad, doubt = search.run()
    others = [symptom.seen for symptom in symptoms[1:]]
    return Bisection(builds[good], builds[good + 1 : bad + 1], doubt, search.tried, others)


class _Search:
    """Builds are known by their positions."""

    def __init__(self, builds: list[Side], compare: Compare, symptom: Symptom) -> None:
        self._builds, self._compare, self._symptom = builds, compare, symptom
        self._last = len(builds) - 1
        self._marks: dict[int, Mark] = {}  # of the builds between the first and the last
        self.tried = [symptom.seen]

    def run(self) -> tuple[int, int, str | None]:
        """Return the last good build, the first bad one, and any doubt about them."""
        if self._symptom.is_failure:
            self._check_that_first_runs()
        for _ in range(_MOST_SEARCHES):
            good, bad = self._narrow()
            if self._is_borne_out(good, bad):
                if bad - good > 1:
                    return good, bad, "some builds could not be judged, so more than one is left"
                return good, bad, None
            self._marks.pop(good, None)
            self._marks.pop(bad, None)
        pair = f"{self._builds[bad].title} against {self._builds[good].title}"
        if self._symptom.is_failure:
            return 0, self._last, f"{pair} does not show the failure, so it may come and go"
        return 0, self._last, f"{pair} does not show the regression, so it may have added up"

    def _narrow(self) -> tuple[int, int]:
        while True:
            bad = min(self._marked("bad"), default=self._last)
            good = max((index for index in self._marked("good") if index < bad), default=0)
            untried = [index for index in range(good + 1, bad) if index not in self._marks]
            if not untried:
                return good, bad
            middle = min(untried, key=lambda index: abs(2 * index - good - bad))
            self._marks[middle] = self._symptom.mark_of(self._row(0, middle))

    def _marked(self, mark: Mark) -> list[int]:
        return [index for index, own in self._marks.items() if own == mark]

    def _is_borne_out(self, good: int, bad: int) -> bool:
        if (good, bad) == (0, self._last):  # the search began with that comparison
            return True
        return self._symptom.is_step(self._row(good, bad))

    def _check_that_first_runs(self) -> None:
        """A comparison ends at whichever side fails first, which hides whether the other would."""
        row = self._row(0, 0)
        if self._symptom.mark_of(row) != "good":
            raise StepFailed(f"the first build is no good one: {row.cause}")

    def _row(self, baseline: int, candidate: int) -> Comparison:
        only = (glob.escape(self._symptom.seen.benchmark),)
        comparisons = self._compare(self._builds[baseline], self._builds[candidate], only)
        self.tried.append(self._symptom.row_in(comparisons))
        return self.tried[-1]
