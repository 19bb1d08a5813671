import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.kinds.model.batch_search import largest_batch
from benchmark_ops.runtime.processes.failures import CaseFailed


@given(st.integers(1, 50_000))
def test_on_a_gpu(largest):
    def peak(size):
        if size > largest:
            raise CaseFailed("gpu_out_of_memory", "full")
        return 1.0

    assert 0.98 * largest <= largest_batch(peak, 100) <= largest


@given(st.integers(4, 50_000))
def test_the_host_is_never_overfilled(largest):
    def peak(size):
        assert size <= largest
        return 300.0 + 7 * size

    assert largest_batch(peak, 300 + 7 * largest + 1) >= 0.98 * largest


def test_another_failure_is_not_taken_for_a_full_device():
    def peak(size):
        raise CaseFailed("failed", "crashed")

    with pytest.raises(CaseFailed, match="crashed"):
        largest_batch(peak, 100)
