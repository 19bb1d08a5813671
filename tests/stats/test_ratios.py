import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.stats.ratios import effect_of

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


def test_the_ratio_is_that_of_the_means_so_a_rare_slow_trial_counts():
    effect = effect_of([(10, 10)] * 9 + [(10, 40)])
    assert (effect.baseline, effect.candidate, effect.ratios()[0]) == pytest.approx((10, 13, 1.3))
    rates = effect_of([(1 / 10, 1 / 10)] * 9 + [(1 / 10, 1 / 40)], is_reciprocal=True)
    assert rates.ratios()[0] == pytest.approx(1 / 1.3)


def test_one_pair_that_outweighs_the_rest_shows_nothing():
    """These are real pairs of one build, of which one met a busy machine."""
    old = [16.8, 16.3, 19.0, 16.7, 16.3, 18.6, 3795.5, 19.0]
    new = [16.9, 16.4, 18.8, 16.3, 16.2, 19.2, 2546.7, 18.8]
    effect = effect_of(list(zip(old, new, strict=True)))
    assert effect.low < 0 < effect.high
