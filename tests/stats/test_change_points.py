import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_ops.stats.change_points import change_points
from benchmark_ops.stats.step_fit import fit_step


def changes(values):
    [found] = change_points([np.array(values, dtype=float)])
    return found


def noisy(levels, lengths, seed=0):
    means = np.repeat(levels, lengths)
    return means + np.random.default_rng(seed).normal(size=len(means))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        ([1], []),
        ([np.nan] * 20, []),
        ([0] * 50, []),
        ([1] * 5 + [2] * 5, [5]),
        ([100] * 8 + [90] * 3, [8]),
        ([0] * 20 + [1] * 20, [20]),
        ([1e-15] * 20 + [2e-15] * 20, [20]),
        ([0.3] * 20 + [0.1 + 0.2] * 20, []),
        ([0] * 20 + [1e-17] * 20, []),
        ([100] * 20 + [100.09] * 20, []),
        ([100] * 20 + [100.11] * 20, [20]),
        ([-100] * 20 + [-100.09] * 20, []),
        ([-100] * 20 + [-100.11] * 20, [20]),
        ([0] * 20 + [0.9e-12] * 20, []),
        ([0] * 20 + [1.1e-12] * 20, [20]),
        ([1] * 3 + [2] * 3, [3]),
        ([1] * 3 + [2] * 2, []),
        ([100] * 20 + [500] + [100] * 20, []),
        ([100] * 40 + [500], []),
        ([1, 2] * 40, []),
        ([1] * 10 + [np.nan] * 3 + [2, np.nan] * 10, [13]),
    ],
)
def test_exact_series(values, expected):
    assert changes(values) == expected


@pytest.mark.parametrize(
    ("levels", "lengths"),
    [
        ([100, 110], [10, 10]),
        ([-5, 5], [40, 40]),
        ([100, 110, 120, 130, 90], [30] * 5),
        ([100, 110] * 6, [20] * 12),
        ([100, 120, 100], [150, 8, 200]),
        ([100, 120], [360, 5]),
    ],
)
def test_clear_steps_are_placed_exactly(levels, lengths):
    expected = np.cumsum(lengths)[:-1].tolist()
    assert sum(changes(noisy(levels, lengths, seed)) == expected for seed in range(10)) >= 9


def test_noise_alone_seldom_gives_a_change():
    random = np.random.default_rng(0)
    shape = (100, 150)
    normal = random.normal(100, 1, shape)
    spiky = normal + 30 * (random.random(shape) < 0.05)
    bimodal = normal + 20 * (random.random(shape) < 0.4)
    assert sum(map(len, change_points([*normal, *spiky, *bimodal]))) <= 3


def test_a_step_much_smaller_than_the_distance_between_modes_is_found():
    found = 0
    for seed in range(20):
        modes = 50 * (np.random.default_rng(seed + 100).random(120) < 0.3)
        values = noisy([500, 505], [60, 60], seed) + modes
        found += any(abs(change - 60) <= 2 for change in changes(values))
    assert found >= 17


def test_a_step_needs_a_log_likelihood_ratio_of_eight():
    near_misses = near_hits = 0
    for seed in range(80):
        values = noisy([0, 1.8], [20, 20], seed)
        [proposed] = change_points([values], evidence=-np.inf)
        if len(proposed) != 1:
            continue
        evidence = fit_step(values, proposed[0], 0).evidence
        if 6.5 < evidence < 7.5:
            near_misses += 1
            assert changes(values) == []
        if 8.5 < evidence < 9.5:
            near_hits += 1
            assert changes(values) == proposed
    assert min(near_misses, near_hits) >= 3


def share_with_a_proposal(series):
    """With no evidence asked for, every cut that was worth a fit is returned."""
    return np.mean([bool(cuts) for cuts in change_points(series, evidence=-np.inf)])


@pytest.mark.parametrize(("count", "fewest", "most"), [(12, 0.15, 0.4), (365, 0.15, 0.3)])
def test_noise_alone_is_worth_a_fit_now_and_then(count, fewest, most):
    """More fits would cost time, and fewer would lose small steps."""
    noise = np.random.default_rng(0).normal(size=(200, count))
    assert fewest < share_with_a_proposal(noise) < most


def test_a_faint_excursion_is_mostly_worth_a_fit():
    years = [noisy([0, 1.6, 0], [170, 10, 185], seed) for seed in range(100)]
    assert share_with_a_proposal(years) > 0.7


def test_wandering_noise_is_worth_a_fit_little_more_often():
    shocks = np.random.default_rng(0).normal(size=(100, 121))
    wandering = shocks[:, 1:] + 0.45 * shocks[:, :-1]
    assert share_with_a_proposal(wandering) < 0.35


@pytest.mark.parametrize(
    ("length", "size", "fewest"), [(5, 8, 18), (10, 4, 18), (20, 2.5, 16), (40, 1.5, 14)]
)
def test_an_excursion_in_the_middle_of_a_year_is_found(length, size, fewest):
    found = 0
    for seed in range(20):
        values = noisy([0, size, 0], [160, length, 205 - length], seed)
        found += changes(values) == pytest.approx([160, 160 + length], abs=3)
    assert found >= fewest


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(st.lists(st.tuples(st.floats(), st.integers(1, 12)), max_size=12))
def test_any_series_gives_ordered_indices_of_values(runs):
    values = np.array([value for value, length in runs for _ in range(length)])
    found = changes(values)
    assert found == sorted(set(found))
    assert all(0 < index < len(values) and np.isfinite(values[index]) for index in found)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([1e-9, 1e-3, 1e12]), st.integers(0, 5))
def test_units_and_leading_gaps_do_not_matter(seed, unit, gaps):
    values = noisy([100, 106], [30, 30], seed)
    moved = np.append([np.nan] * gaps, values * unit)
    assert changes(moved) == [change + gaps for change in changes(values)]
