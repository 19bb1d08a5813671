import io
import statistics
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.measure import log_metrics
from benchmark_ops.suite.log_metrics import LogMetric

REDUCERS = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": sum,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}


def read(output, pattern=r"Speed: (\S+)", reduce="mean"):
    metrics = {"m": LogMetric(pattern=pattern, reduce=reduce)}
    values, missing = log_metrics.read_metrics(io.BytesIO(output), metrics)
    return (values | missing)["m"]


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=60),
    st.sampled_from(list(REDUCERS)),
    st.sampled_from([b"\n", b"\r\n", b"\r", b"\b\b", b" \xff\xfe ", b"\x1b[0m\n\x1b[1;32m"]),
    st.sampled_from([b" ", b"\n"]),
    st.integers(1, 200),
)
def test_any_chunk_size_gives_the_same_number(values, reduce, between, after_label, chunk):
    output = between.join(b"Speed:%b%r" % (after_label, value) for value in values)
    with mock.patch.multiple(log_metrics, CHUNK_BYTES=chunk, LONGEST_MATCH=50, LONGEST_LINE=100):
        found = read(output, r"Speed:\s(\S+)", reduce)
    assert found == pytest.approx(REDUCERS[reduce](values), abs=1e-4)


def test_anchors_mean_lines():
    assert read(b"total speed 9\r\nspeed 1\r\nspeed 3\r\n", r"^speed (\d+)$") == 2


def test_a_pattern_without_a_group_is_the_number():
    assert read(b"took 12 ms", r"\d+") == 12


def test_colour_inside_a_match():
    assert read(b"Speed: \x1b[1m7.5\x1b(B\x1b[m\n") == 7.5


@pytest.mark.parametrize("text", ["nan", "inf", "1.2.3", "1,024", "1e300"])
def test_what_is_not_a_number_is_never_skipped(text):
    assert f"matched '{text}'" in read(f"Speed: 1\nSpeed: {text}\nSpeed: 2\n".encode())


def test_last_does_not_mind_an_earlier_nan():
    assert read(b"Speed: nan\nSpeed: 2\n", reduce="last") == 2


def test_no_match_is_not_zero():
    assert "nothing in the output matches" in read(b"quiet\n", reduce="sum")


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(log_metrics, "SEARCH_SECONDS", 0.05)
    assert "too slow" in read(b"a" * 100 + b"b", r"(?:a|aa)+(\d)")
