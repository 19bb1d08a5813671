import pytest

from benchmark_ops.report.numbers import quantity, sparkline


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.49712, "s", "497.1 ms"),
        (5400, "s", "1.500 h"),
        (0, "s", "0 s"),
        (3 << 29, "B", "1.500 GiB"),
        (12345.6, "samples/s", "12,346 samples/s"),
        (-0.00001234, None, "-1.234e-05"),
    ],
)
def test_quantity(value, unit, text):
    assert quantity(value, unit) == text


def test_a_sparkline_spans_its_values_and_shows_gaps():
    assert [sparkline(it) for it in ([1, 8, None, 4], [5, 5], [5])] == ["▁█·▄", "▄▄", ""]
