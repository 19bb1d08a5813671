import math

import numpy as np
import pytest

from benchmark_ops.stats.step_fit import fit_step


@pytest.mark.parametrize("size", [1000, -1000, 20, 10, 4])
def test_the_evidence_for_a_step_between_two_constant_levels(size):
    """The bandwidth is 1. Each value's density is what the others give it, plus 0.1."""
    across = 0
    if abs(size) <= 15:
        across = (1 + size**2) ** -1.5
    with_step = 10 * math.log(9.1)
    without = 4 * math.log(3.1 + 6 * across) + 6 * math.log(5.1 + 4 * across)
    if abs(size) > 100:  # values that far from the median are strays, and support nothing
        without = 4 * math.log(0.1) + 6 * math.log(5.1)
    one_start_in_five = math.log(1 / 5)
    for_the_gap = 3 * math.log(1 + abs(size))
    step = fit_step(np.repeat([0.0, size], [4, 6]), 4, resolution=1)
    expected = with_step - without + one_start_in_five + for_the_gap
    assert (step.start, step.size) == (4, pytest.approx(size))
    assert step.evidence == pytest.approx(expected, abs=0.05)


def test_the_bandwidth_for_32_values_is_two_and_a_half_times_their_small_jumps():
    jumps = np.resize([1.0, -1], 32) * np.repeat([1, 4], [10, 22])  # just over a quarter are small
    values = jumps.cumsum() + np.repeat([0, 30], 16)
    unbounded = fit_step(values, 16, resolution=0)
    assert fit_step(values, 16, resolution=2.49) == unbounded
    assert fit_step(values, 16, resolution=2.51) != unbounded


@pytest.mark.parametrize("guess", [22, 27, 30, 33, 38])
def test_a_wrong_guess_gives_the_same_step(guess):
    for seed in range(5):
        values = np.random.default_rng(seed).normal(size=60) + np.repeat([0, 8], 30)
        step = fit_step(values, guess, 0)
        assert step == fit_step(values, 30, 0)
        assert (step.start, step.size) == (30, pytest.approx(8, abs=1))


def test_a_step_is_sized_by_the_modes_and_not_by_the_medians():
    """With two modes of nearly equal shares, a median lies at the inner edge of one."""
    modes = np.repeat([0, 20, 0, 20], [32, 29, 29, 32])
    values = modes + np.repeat([0, 3], 61) + np.random.default_rng(0).normal(0, 0.5, 122)
    assert fit_step(values, 61, resolution=1).size == pytest.approx(3, abs=0.5)


def test_a_step_counts_for_less_where_neighbouring_nights_are_alike():
    noise = np.resize([-1.0, 1], 40)
    in_order = np.sort(noise)
    step = np.repeat([0, 20], 40)
    independent = fit_step(np.tile(noise, 2) + step, 40, resolution=6)
    alike = fit_step(np.tile(in_order, 2) + step, 40, resolution=6)
    assert independent.evidence / alike.evidence == pytest.approx(4, abs=0.01)
