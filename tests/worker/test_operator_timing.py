from statistics import median

import pytest

from benchmark_ops.worker.operators import batches


@pytest.fixture(autouse=True)
def no_page_faults(monkeypatch):
    monkeypatch.setattr(batches, "_page_faults", lambda: 0)


def samples_of(seconds_of_call, device="cpu", runs=None):
    """Return the samples and the number of calls, by a clock that takes 15 µs to read."""
    calls = []

    def repeat(count):
        for _ in range(count):
            calls.append(seconds_of_call(len(calls)))

    def clock(work):
        before = len(calls)
        work()
        return 15e-6 + sum(calls[before:])

    timed = batches.Batches(repeat, clock)
    timed.make_first_calls(1)
    timed.warm_up(device)
    return timed.samples(span=0.002, runs=runs), len(calls)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("first_call", [0.049, 0.051, 3])
def test_a_slow_first_call_does_not_turn_batching_off(first_call, device):
    samples, _ = samples_of(lambda n: 6e-6 if n else first_call, device)
    assert samples == pytest.approx([6e-6] * len(samples), rel=0.1)
    assert len(samples) >= 3


def test_a_slow_operator_is_called_twice_and_its_first_call_is_left_out():
    assert samples_of(lambda n: 0.3 if n else 2) == ([pytest.approx(0.3, rel=0.001)], 2)


def test_a_steady_operator_that_computes_spends_no_call_on_warm_up_but_its_first():
    assert samples_of(lambda n: 0.005) == ([pytest.approx(0.005, rel=0.01)] * 3, 4)


def test_calls_that_are_still_filling_the_caches_are_left_out():
    # As PyTorch adds two arrays of 4 MiB on an EPYC: 515 µs at first, and 200 µs after ten calls.
    samples, _ = samples_of(lambda n: 140e-6 + 750e-6 / (n + 1))
    assert median(samples) - 15e-6 == pytest.approx(140e-6, rel=0.15)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_samples_that_are_still_falling_are_replaced(device):
    samples, _ = samples_of(lambda n: 0.002 * max(1, 5 - n), device)
    assert samples == pytest.approx([0.002] * 3, rel=0.01)


def test_an_operator_that_never_stops_getting_faster_still_gets_its_runs():
    samples, calls = samples_of(lambda n: 0.004 * 0.99**n, runs=20)
    assert (len(samples), calls < 100) == (20, True)


def test_batches_that_touch_new_memory_are_left_out(monkeypatch):
    made = []
    monkeypatch.setattr(batches, "_page_faults", lambda: min(len(made), 5))
    samples, _ = samples_of(lambda n: made.append(n) or (0.006 if n < 5 else 0.002))
    assert samples == pytest.approx([0.002] * 3, rel=0.01)
