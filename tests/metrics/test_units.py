import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.metrics.units import PARTS, factor


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("us", "ms", 0.001),
        ("µs", "usec", 1),
        ("min", "seconds", 60),
        ("MiB", "KiB", 1024),
        ("GB", "MB", 1000),
        ("GiB/s", "MB/s", 1073.741824),
        ("images / min", "images/sec", 1 / 60),
        ("ms/step", "s/step", 0.001),
        ("TFLOPS", "GFLOP/s", 1000),
        ("kWh", "J", 3.6e6),
        ("mAP", "mAP", 1),
        (None, None, 1),
    ],
)
def test_known_factors(source, target, expected):
    assert factor(source, target) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("source", "target"),
    [("ms", None), ("ms", "MiB"), ("images/s", "tokens/s"), ("it/s", "s/it"), ("Mb", "MB")],
)
def test_what_cannot_be_converted(source, target):
    assert factor(source, target) is None


@given(st.sampled_from(sorted(PARTS)), st.sampled_from(sorted(PARTS)))
def test_converting_there_and_back_changes_nothing(source, target):
    there, back = factor(source, target), factor(target, source)
    assert (there is None and back is None) or there * back == pytest.approx(1)
