"""Finds the first bad build in an ordered list, by comparing builds with the first."""

import glob
import math
from collections.abc import Callable
from typing import NamedTuple

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Comparison, Side

# Compares a build with the first one, on all benchmarks or on those that the globs name.
CompareWithFirst = Callable[[Side, tuple[str, ...] | None], list[Comparison]]

# A build is bad from this share of the last one's regression on. A smaller one is another matter.
_BAD_SHARE = 1 / 3


class Bisection(NamedTuple):
    last_good: Side
    first_bad: list[Side]  # several, if the builds between could not be judged
    tried: list[Comparison]


def bisect(builds: list[Side], compare: CompareWithFirst) -> Bisection:
    """Return where the worst regression of the last build began."""
    worst = _worst_regression(builds, compare)
    good, bad = 0, len(builds) - 1
    tried = [worst]
    unjudged: set[int] = set()
    while between := set(range(good + 1, bad)) - unjudged:
        middle = min(between, key=lambda index: (abs(2 * index - good - bad), index))
        comparison = _matching(worst, compare(builds[middle], (glob.escape(worst.benchmark),)))
        tried.append(comparison)
        is_judged = comparison.verdict not in ("inconclusive", "failed", "skipped")
        if comparison.metric != worst.metric or not is_judged:
            unjudged.add(middle)
        elif comparison.verdict == "regression" and _size(comparison) >= _BAD_SHARE * _size(worst):
            bad = middle
        else:
            good = middle
    return Bisection(builds[good], builds[good + 1 : bad + 1], tried)


def _worst_regression(builds: list[Side], compare: CompareWithFirst) -> Comparison:
    first, last = builds[0], builds[-1]
    comparisons = compare(last, None)
    regressions = [row for row in comparisons if row.verdict == "regression"]
    if not regressions:
        outcomes = "; ".join(dict.fromkeys(row.cause or row.verdict for row in comparisons))
        raise StepFailed(f"{last.title} was not shown to be worse than {first.title}: {outcomes}")
    return max(regressions, key=_size)


def _matching(sought: Comparison, comparisons: list[Comparison]) -> Comparison:
    """Return the comparison of the same case and metric, or else the nearest that there is."""
    same_case = [row for row in comparisons if row.params == sought.params] or comparisons
    same_metric = [row for row in same_case if row.metric == sought.metric]
    return (same_metric or same_case)[0]


def _size(comparison: Comparison) -> float:
    ratio = comparison.ratio
    return abs(math.log(ratio)) if ratio and ratio > 0 else math.inf
