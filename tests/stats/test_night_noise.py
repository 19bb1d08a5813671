import math

import numpy as np
import pytest
from scipy.stats import cauchy, norm

from benchmark_ops.stats.night_noise import Noise, night_noise


def unit_noise(*residuals):
    """Return a noise of 1 over 32 nights, which are all on their level but for `residuals`."""
    return Noise(False, 1, np.append(np.zeros(32 - len(residuals)), residuals))


def weight(noise, value, after):
    return noise.weights(np.array([value], dtype=float), 0, after)[0]


def test_normal_noise_has_the_size_of_its_deviation_whatever_its_steps_and_drift():
    rows = np.random.default_rng(0).normal(0, 2, (200, 120))
    rows += np.repeat([0, 50, 0], 40) + np.linspace(0, 10, 120)
    sizes = [night_noise(row, [40, 80]).size for row in rows]
    assert np.mean(sizes) == pytest.approx(2, rel=0.04)


def test_residuals_are_those_of_the_last_120_nights_from_their_own_levels():
    noise = night_noise(np.repeat([0.0, 50, 7], [100, 98, 2]), [100, 198])
    assert noise.residuals.tolist() == [0] * 120


@pytest.mark.parametrize(("level", "size"), [(100, 0.00005), (-100, 0.005), (0, 1e-12)])
def test_a_constant_series_has_a_twentieth_of_the_smallest_change_as_its_noise(level, size):
    assert night_noise(np.full(10, float(level)), []).size == pytest.approx(size, abs=0)


def test_distances_are_ratios_only_in_a_positive_series():
    positive = night_noise(np.array([0.5, 0.6] * 5), [])
    assert positive.distance(200, 100) == pytest.approx(-positive.distance(1, 2))
    assert positive.moved(1, positive.distance(200, 100)) == pytest.approx(2)
    signed = night_noise(np.array([0.0, 1] * 5), [])
    assert signed.moved(1, signed.distance(200, 100)) == pytest.approx(101)


@pytest.mark.parametrize(("value", "after"), [(1, 1), (2, 2), (0.5, 2), (3, 3), (9, 5)])
def test_a_weight_is_the_log_ratio_of_a_normal_kernel_density_with_a_cauchy_tail(value, after):
    def density(distance, nights):
        return nights * norm.pdf(distance, scale=0.6) + cauchy.pdf(distance, scale=4)

    expected = math.log(density(value - after, 32) / density(value, 31))
    assert weight(unit_noise(), value, after) == pytest.approx(expected, abs=0.01)


def test_no_value_weighs_more_than_seven():
    assert [weight(unit_noise(), value, 1000) for value in (0, 1000)] == [-7, 7]


def test_one_visit_to_a_level_is_a_blip_and_a_second_makes_it_familiar():
    assert weight(unit_noise(20), 20, 20) == 7
    # Thirty nights with a kernel 0.6 wide, against one whose kernel is 15% of 20.
    assert weight(unit_noise(20, 20), 20, 20) == pytest.approx(math.log(30 / 0.6 * 3), abs=0.05)


@pytest.mark.parametrize(("visit", "share"), [(7.9, 0), (8.1, 4 / 32), (17.9, 4 / 32), (18.1, 0)])
def test_a_visit_is_within_a_factor_of_one_and_a_half_and_the_first_is_not_counted(visit, share):
    noise = unit_noise(*[visit] * 5)
    assert (noise.share_near(12), noise.share_near(-12)) == (share, 0)
