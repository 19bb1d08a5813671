import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_ops.stats.change_points import change_points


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
        ([100] * 20 + [100.05] * 20, []),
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
