"""Which changes stay open, and what closes them."""

import pytest

from benchmark_ops.regressions.open_regressions import accept, open_changes, undone_by, withdraw
from tests.regressions.changes import change, differing


def back_to(level, verdict="improvement", **fields):
    return change(
        verdict, **{"id": "later", "after": level, "level": level, "before": 200} | fields
    )


@pytest.mark.parametrize(
    ("later", "closes"),
    [
        (back_to(125), True),  # three quarters of the way from 200 to 100
        (back_to(126), False),
        (back_to(50), True),
        (back_to(0.125, unit="s"), True),
        (back_to(0.126, unit="s"), False),
        (back_to(100, unit="cycles"), False),
        (back_to(100, series="other"), False),
        (back_to(110, "regression", before=90), False),
    ],
)
def test_a_regression_has_recovered_three_quarters_of_the_way_back(later, closes):
    assert undone_by(later, [change()]) == (("id",) if closes else ())


@pytest.mark.parametrize(
    ("verdict", "kind", "closes"),
    [
        ("improvement", "package", True),
        ("improvement", "code", True),
        ("improvement", "hardware", False),
        ("machine", "package", False),
    ],
)
def test_only_another_build_undoes_what_a_comparison_confirmed(verdict, kind, closes):
    later = back_to(100, verdict, differences=differing(kind))
    assert bool(undone_by(later, [change(evidence="interleaved")])) == closes
    assert undone_by(later, [change("machine", evidence="interleaved")]) == ("id",)


def test_only_what_is_worse_stays_open_until_it_is_closed_accepted_or_withdrawn(nights):
    def open_ids():
        return [found.id for found in open_changes(nights.store, "demo", told)]

    told = [
        *(change(id=name) for name in ("first", "second")),
        change("machine", id="slower"),
        change("machine", id="faster", after=50),
        change("shift", id="sideways", better=None),
        change("recovered", id="recovery", after=50, closes=("first",)),
    ]
    assert open_ids() == ["second", "slower"]
    accept(nights.store, "demo", [told[1]], "ana", None)
    assert open_ids() == ["slower"]
    withdraw(nights.store, "demo", told[-1], "it was wrong")
    assert open_ids() == ["first", "slower"]
