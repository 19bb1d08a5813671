"""Which changes stay open, and what closes them."""

import pytest

from benchmark_ops.pipeline.triage import Triage
from benchmark_ops.records import Decision
from benchmark_ops.regressions.open_regressions import (
    open_changes,
    with_what_it_closes,
)
from benchmark_ops.storage.ledgers import DECISIONS
from tests.regressions.changes import change, differing


def undone_by(later, still_open, smallest_share=0):
    return with_what_it_closes(later, still_open, smallest_share).closes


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
        (back_to(180, software=(200, 100)), True),  # on a slow night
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


@pytest.mark.parametrize(("now", "closes"), [(101.5, True), (102.5, False)])
def test_a_small_regression_has_recovered_once_the_rest_is_too_small_to_tell(now, closes):
    later = back_to(now, before=104)
    assert bool(undone_by(later, [change(after=104)], smallest_share=0.03)) == closes


def test_a_new_level_ends_a_shift_of_the_machine_and_is_no_recovery_from_it():
    closing = with_what_it_closes(back_to(100), [change("machine")], 0)
    assert (closing.verdict, closing.closes) == ("improvement", ("id",))


def test_a_regression_or_the_machines_shift_is_open_until_it_is_closed_accepted_or_withdrawn(
    nights,
):
    def open_ids():
        return [found.id for found in open_changes(nights.store, "demo", told)]

    told = [
        *(change(id=name) for name in ("first", "second")),
        change("machine", id="slower"),
        change("machine", id="faster", after=50),
        change("shift", id="sideways", better=None),
        change("recovered", id="recovery", after=50, closes=("first",)),
    ]
    assert open_ids() == ["second", "slower", "faster"]
    Triage(nights.store, "demo", "ana").accept([told[1]], None)
    assert open_ids() == ["slower", "faster"]
    withdrawal = Decision(kind="withdraw", changes=[told[-1].id], by="x", reason="", at=nights.now)
    DECISIONS.add(nights.store, "demo", withdrawal)
    assert open_ids() == ["first", "slower", "faster"]
