import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.measure.comparison.contest import MARGIN, Contest
from benchmark_ops.records import Metric
from benchmark_ops.stats.ratios import effect_of, from_turns
from benchmark_ops.suite.cases import make_case

PAIRS = st.lists(st.tuples(*[st.floats(1e-6, 1e6)] * 2), min_size=2, max_size=20)


@given(PAIRS)
def test_swapping_the_sides_inverts_the_effect(pairs):
    there, back = effect_of(pairs), effect_of([pair[::-1] for pair in pairs])
    assert there.low <= there.value <= there.high
    assert (back.value, back.low) == pytest.approx((-there.value, -there.high), abs=1e-6)


def test_negative_and_zero_baselines():
    assert effect_of([(-10, -9)] * 2).ratios() == pytest.approx((0.9,) * 3)
    assert effect_of([(-10, -9)] * 2).value > 0
    assert effect_of([(0, 1)] * 2).ratios() is None


def test_bursts_on_either_side_do_not_move_the_ratio():
    baseline, candidate = from_turns([(1, 1.05)] * 5 + [(9, 1.05), (7, 2), (30, 1.05), (1, 4)])
    assert (baseline, candidate) == pytest.approx((1, 1.05))


def verdict(draw, ratio, noise):
    contest = Contest(make_case("b", "e", {}), 60, {"t": MARGIN})
    contest.metrics = {"t": Metric(value=None, better="lower")}
    while not contest.is_over():
        one, other = 1 + noise * draw.standard_exponential(2)
        contest.pairs.append(({"t": one}, {"t": ratio * other}))
        contest.seconds += 1
    return contest.comparisons("c")[0].verdict


@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_equal_builds_are_seldom_called_different_and_five_percent_is_found(noise):
    draw = np.random.default_rng(0)
    equal = [verdict(draw, 1, noise) for _ in range(150)]
    assert equal.count("regression") + equal.count("improvement") <= 3
    assert [verdict(draw, 1.05, noise) for _ in range(30)].count("regression") >= 29
