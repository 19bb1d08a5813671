import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.records import MetricSpec
from benchmark_ops.stats.intervals import interval_of, is_tight, mean_interval
from perf.coverage import simulated_coverage

VALUES = st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=40)
DIRECTIONS = st.sampled_from(["higher", "lower", None])


@pytest.mark.parametrize("spread", [0.005, 0.02, 0.05])
def test_coverage_with_skewed_noise_and_the_stop_rule(spread):
    assert 0.93 <= simulated_coverage("log-normal, skew 1.75", spread, 2000) <= 0.97


def test_against_a_table_of_students_t():
    # t is 2.999 at 2% in each tail, with 4 degrees of freedom; the standard error is 0.7071.
    assert mean_interval([11, 12, 13, 14, 15], None) == pytest.approx(
        (13, 10.880, 15.120), abs=1e-3
    )


def test_a_rate_of_fixed_work_agrees_with_its_time():
    times = [0.030, 0.045, 0.204]
    time = interval_of(times, MetricSpec(better="lower"))
    rate = interval_of([4 / it for it in times], MetricSpec(better="higher", is_reciprocal=True))
    assert time.value == pytest.approx(0.093)
    assert rate == pytest.approx((4 / 0.093, 4 / time.high, 4 / time.low))


def test_the_longer_side_is_the_worse_one():
    mean, low, high = mean_interval([10, 11, 12, 11, 10], "higher")
    assert mean - low > high - mean
    mean, low, high = mean_interval([10, 11, 12, 11, 10], "lower")
    assert mean - low < high - mean


@given(VALUES, DIRECTIONS, st.floats(0.001, 1000))
def test_the_interval_holds_the_mean_and_scales_with_the_unit(values, better, scale):
    mean, low, high = interval = mean_interval(values, better)
    assert 0 < low <= mean <= high
    assert mean == pytest.approx(sum(values) / len(values))
    scaled = mean_interval([value * scale for value in values], better)
    assert [end / scale for end in scaled] == pytest.approx(interval, abs=1e-9 * max(values))


@given(st.floats(-1e6, 1e6), DIRECTIONS)
def test_a_constant_is_exact_and_tight_from_five_trials(value, better):
    assert mean_interval([value] * 7, better) == (value, value, value)
    assert is_tight([value] * 5, MetricSpec(better=better), 0.02)
    assert not is_tight([value] * 4, MetricSpec(better=better), 0.02)
