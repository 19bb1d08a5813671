import json
import random
import re

import pytest

from benchmark_ops.report.numbers import SCALES, quantity, sparkline
from tests.project import REPOSITORY

ASSETS = REPOSITORY / "benchmark_ops/report/page/assets"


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
    assert [sparkline(values) for values in ([1, 8, None, 4], [5, 5], [5])] == ["▁█·▄", "▄▄", ""]


def test_no_view_writes_numbers_in_its_own_way():
    own_way = re.compile(r"\.(toFixed|toLocaleString|toExponential)\(")
    views = {view.name: own_way.findall(view.read_text()) for view in ASSETS.glob("views/*.js")}
    assert views["night.js"] == []
    assert not any(views.values())


@pytest.mark.slow
def test_the_page_and_the_terminal_write_a_quantity_alike(browser):
    """Only typography differs: the page has a true minus sign, and no zero in an exponent."""
    draw = random.Random(0)
    quantities = [
        (draw.choice([-1, 1]) * 10 ** draw.uniform(-14, 14), draw.choice([*SCALES, "W", None]))
        for _ in range(2000)
    ]
    page = browser.new_page()
    page.add_script_tag(content=f"const settings = {json.dumps({'scales': SCALES})};")
    page.add_script_tag(content=(ASSETS / "numbers.js").read_text())
    on_page = page.evaluate(
        "(all) => all.map(([value, unit]) => quantity(value, unit))", quantities
    )
    page.close()
    # A terminal also drops the zeros that end the digits before an exponent.
    on_page = [re.sub(r"\.?0*e", "e", text.replace("\u2212", "-")) for text in on_page]
    in_terminal = [quantity(value, unit).replace("e-0", "e-") for value, unit in quantities]
    assert on_page == in_terminal
