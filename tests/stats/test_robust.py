import numpy as np
import pytest
from scipy.signal import lfilter

from benchmark_ops.stats.robust import median, ranks, redundancy


@pytest.mark.parametrize("count", range(1, 7))
def test_the_median_is_numpys(count):
    values = np.random.default_rng(count).normal(size=count)
    assert median(values) == pytest.approx(np.median(values))


def test_equal_values_share_a_rank():
    assert ranks(np.array([30.0, 10, 20, 20])).tolist() == [7, 1, 4, 4]


def test_redundancy_follows_the_correlation_of_neighbours_from_one_to_four():
    shocks = np.random.default_rng(0).normal(size=20_000)
    correlated_by_a_third = lfilter([1], [1, -1 / 3], shocks)
    assert redundancy(correlated_by_a_third) == pytest.approx(2, abs=0.1)
    assert redundancy(np.zeros(20)) == 1
    assert redundancy(np.array([0.0, 1] * 10)) == 1
    assert redundancy(np.arange(100.0)) == pytest.approx(4)
