"""Verdicts from made-up pairs, each of which takes a tenth of a second."""

from collections import Counter

import numpy as np
import pytest

from benchmark_ops.measurement.bulk_comparison import BulkComparison
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.suite.cases import make_case
from tests.measurement.test_trials import trial


def compared(draw, ratio, noise, pair_seconds=0.1, may_run_over=True, cases=1):
    case, keys = make_case("b", "e", {}), CommonKeys(name="b")
    comparison = BulkComparison(case, keys, 2, cases, may_run_over)
    while not comparison.seconds or comparison.open_metrics(300):
        pair = [trial({}, time=1.0), trial({}, time=ratio * draw.lognormal(0, noise))]
        comparison.add(comparison.read(pair, ["old", "new"]), "trials")
        comparison.seconds += pair_seconds
    [row] = comparison.comparisons("new")
    return row


@pytest.mark.parametrize("noise", [0.02, 0.05, 0.15])
def test_equal_builds_are_seldom_different_and_take_less_than_their_budget(noise):
    draw = np.random.default_rng(0)
    rows = [compared(draw, 1, noise) for _ in range(150)]
    assert sum(row.has_changed for row in rows) <= 1
    assert np.mean([row.seconds for row in rows]) < 2


def test_a_change_is_found_and_seldom_called_the_same():
    draw = np.random.default_rng(0)
    verdicts = Counter(compared(draw, 1.06, 0.04).verdict for _ in range(50))
    assert verdicts["regression"] >= 46
    assert not verdicts["same"]


def test_among_many_cases_a_difference_must_surely_pass_the_whole_margin():
    draw = np.random.default_rng(0)
    assert compared(draw, 1.034, 0.01).verdict == "regression"
    assert compared(draw, 1.034, 0.01, cases=100).verdict == "inconclusive"
    assert sum(compared(draw, 1.08, 0.04, cases=100).has_changed for _ in range(30)) >= 28


def test_a_slow_suspect_gets_its_pairs_unless_the_budget_was_given():
    draw = np.random.default_rng(0)
    assert compared(draw, 1.2, 0.04, pair_seconds=5).verdict == "regression"
    assert len(compared(draw, 1.2, 0.04, pair_seconds=5, may_run_over=False).pairs) == 3
