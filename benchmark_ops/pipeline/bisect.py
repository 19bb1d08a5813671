"""Finds the first bad build in an ordered list, by comparing builds with the first."""

import glob
import math
from collections.abc import Callable
from typing import NamedTuple

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Comparison, Side

# Compares a build with the first one, on all benchmarks or on those that the globs name.
CompareWithFirst = Callable[[Side, tuple[str, ...] | None], list[Comparison]]


class Bisection(NamedTuple):
    last_good: Side
    first_bad: list[Side]  # several, if the builds between could not be judged
    tried: list[Comparison]


def bisect(builds: list[Side], compare: CompareWithFirst) -> Bisection:
    """It follows the worst regression of the last build."""
    whole = compare(builds[-1], None)
    if not (regressions := [each for each in whole if each.verdict == "regression"]):
        said = "; ".join(dict.fromkeys(each.cause or each.verdict for each in whole))
        raise StepFailed(
            f"{builds[-1].title} was not shown to be worse than {builds[0].title}: {said}"
        )
    worst = max(regressions, key=_size)
    good, bad, tried, unjudged = 0, len(builds) - 1, [worst], set[int]()
    while between := set(range(good + 1, bad)) - unjudged:
        middle = min(between, key=lambda at: (abs(2 * at - good - bad), at))
        found = compare(builds[middle], (glob.escape(worst.benchmark),))
        same_case = [each for each in found if each.params == worst.params] or found
        tried.append(
            seen := next((it for it in same_case if it.metric == worst.metric), same_case[0])
        )
        if seen.metric != worst.metric or seen.verdict in ("inconclusive", "failed", "skipped"):
            unjudged.add(middle)
        # A small regression on the way is not the one that is sought.
        elif seen.verdict == "regression" and _size(seen) >= _size(worst) / 3:
            bad = middle
        else:
            good = middle
    return Bisection(builds[good], builds[good + 1 : bad + 1], tried)


def _size(comparison: Comparison) -> float:
    ratio = comparison.ratio
    return abs(math.log(ratio)) if ratio and ratio > 0 else math.inf
