import itertools
import random

import pytest

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Comparison, Side
from benchmark_ops.regressions.culprits.bisection import bisect
from benchmark_ops.regressions.culprits.symptoms import Symptom, symptoms_in

CASE = {"id": "c", "benchmark": "b", "environment": "old", "params": {}, "candidate": "new"}
BROKEN, SLOW = "ImportError: no module", "it took over 1 s"


def row(ratio, reach=0.005, **fields):
    low, high = ratio - reach, ratio + reach
    verdict = "same" if low > 0.97 and high < 1.03 else "inconclusive"
    verdict = "regression" if low > 1.01 else "improvement" if high < 0.99 else verdict
    fields = CASE | {"metric": "time", "verdict": verdict} | fields
    return Comparison(**fields, ratio=ratio, low=low, high=high)


def searched(times, noise=lambda: 1, reach=0.005, reverts=()):
    """Each build's time, or why it fails."""

    def compare(baseline, candidate, only):
        for side in (candidate, baseline):
            if isinstance(cause := times[int(side.version)], str):
                names = {"candidate": candidate.title, "cause": f"{side.title}: {cause}"}
                return [Comparison(**CASE | names, verdict="failed")]
        return [row(times[int(candidate.version)] / times[int(baseline.version)] * noise(), reach)]

    return bisect(
        [Side(environment="e", version=str(at)) for at in range(len(times))], compare, reverts
    )


def named(*arguments, **options):
    found = searched(*arguments, **options)
    return found.first_bad and int(found.first_bad.version)


def test_it_passes_a_small_regression_and_goes_round_a_broken_build():
    assert named([1, 1.02, 1.02, 1.02, 1.5, 1.5]) == 4
    assert named([1, 1, BROKEN, 1, 1.5]) == 4
    found = searched([1, 1, BROKEN, 1.5, 1.5])
    assert ([build.version for build in found.suspects], found.first_bad) == (["2", "3"], None)
    with pytest.raises(StepFailed, match="not shown to be worse"):
        searched([1, 1.5, 1])


def test_a_step_that_was_undone_is_no_culprit():
    assert named([1, 2, 2, 2, 2, 1, 1.5]) == 6
    assert named([1, 2, 2, 2, 1.5, 1.5]) == 1  # it was only made less bad
    assert named([1, 1.5, 1.5, 1.5, 1, 1.5], reverts=[4]) == 5


def test_a_step_that_brings_only_a_part_says_so():
    symptom = Symptom(row(2))
    assert symptom.rest_after(row(1.4)) == pytest.approx(2 / 1.4)
    assert symptom.rest_after(row(1.9)) is None


def test_an_inconclusive_comparison_that_lies_on_the_good_side_is_good():
    assert named([1, 1, 1, 2, 2], reach=0.1) == 3


def test_it_finds_where_a_failure_began_and_takes_no_other_failure_for_it():
    assert named([1, 1, SLOW, SLOW, SLOW]) == 2
    assert named([1, 1, BROKEN, 1, SLOW]) == 4
    assert named([1, "line 3 of /a/x.py", "line 14 of /b/x.py"]) == 1


@pytest.mark.parametrize("times", [[SLOW] * 4, [SLOW, 1, 1, 1]])
def test_a_first_build_that_fails_blames_no_other(times):
    with pytest.raises(StepFailed, match="the first build is no good one: e@0: it took"):
        searched(times)


def test_the_check_puts_a_wrong_mark_right():
    errors = iter([1, 1.3])  # the middle build is measured as slow, once
    assert named([1] * 7 + [1.3] * 2, noise=lambda: next(errors, 1)) == 7


def test_a_creep_names_no_build():
    found = searched([1.02**step for step in range(20)])
    assert found.first_bad is None
    assert "it may have added up" in found.doubt


@pytest.mark.parametrize("seed", range(10))
def test_a_wild_comparison_and_a_broken_build_never_change_the_answer(seed):
    generator = random.Random(seed)
    count = generator.randint(8, 64)
    culprit, size = generator.randrange(1, count), generator.uniform(1.05, 1.5)
    times = [1] * culprit + [size] * (count - culprit)
    times[generator.choice([*range(1, culprit - 1), *range(culprit + 1, count - 1)])] = BROKEN
    for position, error in itertools.product([1, 2], [size, 1 / size]):
        errors = itertools.chain([1] * position, [error], itertools.repeat(1))
        assert named(times, noise=errors.__next__) == culprit


def test_the_worst_regression_comes_before_failures():
    rows = [Comparison(**CASE, verdict="failed"), row(1.1), row(1), row(0.5, verdict="regression")]
    assert [symptom.seen.ratio for symptom in symptoms_in(rows)] == [0.5, 1.1, None]


def test_a_speed_is_bad_when_it_is_low():
    symptom = Symptom(row(0.5, verdict="regression"))
    rows = [(0.6, 0.1), (0.75, 0.1), (0.8, 0.2), (0.8, 0.1), (1.5, 0.1)]
    marks = [symptom.mark_of(row(*interval, verdict="inconclusive")) for interval in rows]
    assert marks == ["bad", "unknown", "unknown", "good", "good"]


def test_another_case_or_metric_never_stands_in():
    symptom = Symptom(row(2, metric="peak_memory"))
    assert symptom.mark_of(symptom.row_in([row(2)])) == "good"
    other_case = row(2, metric="peak_memory", params={"size": 2})
    assert symptom.mark_of(symptom.row_in([other_case])) == "unknown"
