import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.stats.warmup import is_steady, warmup_length


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(1, 0.01, count)


@given(st.integers(1, 30), st.floats(1.3, 100), st.integers(0, 1000))
def test_finds_a_slow_start_of_any_length(length, slowdown, seed):
    times = noise(100, seed)
    times[:length] *= slowdown
    cut = warmup_length(times)
    assert cut >= length
    assert times[cut:].mean() == pytest.approx(1, abs=0.007)


def test_steady_steps_lose_only_the_first():
    assert {warmup_length(noise(100, seed)) for seed in range(200)} == {1}


def test_regular_stalls_are_not_warm_up():
    times = noise(200)
    times[5::10] *= 4
    assert warmup_length(times) == 1
    assert is_steady(times)


def test_fast_first_steps_are_not_dropped_as_warm_up():
    assert warmup_length(np.r_[noise(10) / 2, noise(50)]) == 1


def test_steps_that_still_speed_up_are_not_steady():
    times = noise(40) * np.linspace(2, 1, 40)
    assert not is_steady(times[warmup_length(times) :])


@pytest.mark.parametrize(
    ("times", "length"),
    [
        ([9, 9, 1, 1, 1], 1),  # four steps must remain
        ([9, 9, 1, 1, 1, 1], 2),
        ([9] * 11 + [1] * 10, 11),  # and half of those after the first
        ([9] * 12 + [1] * 9, 1),
        ([9, 8] + [1, 3] * 20, 1),  # the cut must halve the variance of the mean
        ([9, 9] + [1, 3] * 20, 2),
    ],
)
def test_the_limits_of_a_cut(times, length):
    assert warmup_length(times) == length


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([1, 1, 1], False),
        ([1, 1, 1, 1], True),
        ([101.9, 101.9, 100, 100], True),  # a gain of 2% is nothing
        ([102.1, 102.1, 100, 100], False),
        ([14.2, 14.2, 9, 11], True),  # nor is one of three standard errors, each √2 here
        ([14.3, 14.3, 9, 11], False),
    ],
)
def test_the_limits_of_steadiness(times, expected):
    assert is_steady(times) == expected
