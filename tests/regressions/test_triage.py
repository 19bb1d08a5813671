"""Dismissing, excluding, noting and undoing, on made-up nights that take the real steps."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from benchmark_ops.errors import BadInput
from benchmark_ops.pipeline import triage as triage_module
from benchmark_ops.pipeline.triage import Triage
from benchmark_ops.regressions.history import History
from benchmark_ops.storage import sql
from benchmark_ops.storage.warehouse import open_warehouse
from tests.regressions.nights import Nights, build, on, timed, verdicts


@pytest.fixture
def nights(tmp_path, monkeypatch):
    nights = Nights(tmp_path)

    def now(_):
        nights.now += timedelta(minutes=1)
        return nights.now

    monkeypatch.setattr(triage_module, "datetime", SimpleNamespace(now=now))
    nights.triage = Triage(nights.store, "demo", "ada")
    nights.steady(timed(100))
    return nights


def slower(value=120, commit="b"):
    return on(timed(value), provenance=build(value / 100, commit))


def rows(nights, query, days=None):
    return open_warehouse(nights.store).query(sql.build_query(query, {}, days)).to_pylist()


def dismiss(nights):
    return nights.triage.dismiss(nights.triage.open_changes(["a"]), "a loose cable")


@pytest.mark.parametrize("bad", [timed(120), slower()], ids=["by history", "by pairs"])
@pytest.mark.parametrize("nights_later", [0, 3])
def test_a_dismissed_alert_leaves_the_old_baseline(nights, bad, nights_later):
    assert verdicts(nights.publish(bad)) == ["regression"]
    for _ in range(nights_later):
        assert verdicts(nights.publish(bad)) == []
    dismiss(nights)
    assert nights.still_open() == []
    usual = nights.publish(timed(100))
    assert (verdicts(usual), usual.open_changes) == ([], ())  # so neither recovered nor improved
    assert usual.results[0].metrics["time"].judgement.software_value == pytest.approx(100)
    [again] = nights.publish(slower(110, "c")).changes
    assert (again.verdict, again.ratio) == ("regression", pytest.approx(1.1))


def test_a_dismissed_alert_that_was_true_is_told_again_and_then_once(nights):
    nights.publish(slower())
    dismiss(nights)
    assert [verdicts(nights.publish(slower())) for _ in range(3)] == [["regression"], [], []]


def test_dismissing_the_first_of_two_keeps_the_second(nights):
    [first] = nights.publish(timed(120)).changes
    [second] = nights.publish(timed(150)).changes
    nights.triage.dismiss([first], "noise")
    after = nights.publish(timed(150))
    assert (after.changes, after.open_changes) == ((), (second,))


def test_an_undone_dismissal_is_as_if_it_had_not_been(nights):
    [change] = nights.publish(slower()).changes
    id = dismiss(nights)
    nights.publish(timed(100))
    nights.triage.undo(id, "it was real")
    assert nights.still_open() == [change]
    assert verdicts(nights.publish(slower())) == []
    assert verdicts(nights.publish(timed(100))) == ["recovered"]


def test_an_undone_accept_reopens_its_change(nights):
    [change] = nights.publish(slower()).changes
    id = nights.triage.accept([change], None)
    assert nights.still_open() == []
    nights.triage.undo(id, None)
    assert nights.still_open() == [change]
    with pytest.raises(BadInput, match="ada has already undone"):
        nights.triage.undo(id, None)


def test_an_excluded_run_leaves_the_trends_and_the_baseline_with_its_changes(nights):
    bad = nights.publish(timed(50))
    assert verdicts(bad) == ["improvement"]
    id = nights.triage.exclude(bad.run_id, "the fan was off")
    assert verdicts(nights.publish(timed(100))) == []
    assert {row["value"] for row in rows(nights, "trend", 36_000)} == {100}
    nights.triage.undo(id, None)
    assert {row["value"] for row in rows(nights, "trend", 36_000)} == {50, 100}


def test_a_level_that_later_nights_bore_out_outlasts_the_night_that_told_it(nights):
    told = nights.publish(timed(50))
    again = nights.publish(timed(50))
    nights.triage.exclude(told.run_id, "a cold room")
    assert len(rows(nights, "SELECT id FROM decisions WHERE changes = '[]'")) == 1
    id = nights.triage.exclude(again.run_id, "a cold room too")
    assert verdicts(nights.publish(timed(100))) == []
    nights.triage.undo(id, None)
    [change] = nights.publish(timed(100)).changes
    assert (change.verdict, change.ratio) == ("regression", pytest.approx(2))


def test_what_was_measured_against_an_excluded_night_goes_with_it(nights):
    spike = nights.publish(timed(150))
    [half_back] = nights.publish(timed(120)).changes
    nights.triage.exclude(spike.run_id, "a backup ran")
    assert History(nights.store, "demo").decisions.is_void(half_back)
    [change] = nights.publish(timed(120)).changes
    assert (change.verdict, change.ratio) == ("regression", pytest.approx(1.2))


def test_excluding_the_last_good_night_keeps_a_regression_open(nights):
    [change] = nights.publish(timed(120)).changes
    nights.triage.exclude(change.last_good_run, "a cold room")
    assert nights.still_open() == [change]


def test_an_undoing_reopens_nothing_that_has_recovered_or_was_told_anew(nights):
    nights.publish(timed(120))
    dismissal = dismiss(nights)
    [anew] = nights.publish(timed(120)).changes
    nights.triage.undo(dismissal, None)
    assert nights.still_open() == [anew]
    acceptance = nights.triage.accept([anew], None)
    assert verdicts(nights.publish(timed(100))) == ["improvement"]
    nights.triage.undo(acceptance, None)
    assert nights.still_open() == []


def test_the_table_has_who_when_and_why_for_each_decision(nights):
    [change] = nights.publish(slower()).changes
    id = dismiss(nights)
    nights.triage.note("night-2", "new driver")
    nights.triage.undo(id, "too hasty")
    columns = "kind, decided_by, reason, run_id, changes, undone_by, undo_reason"
    found = rows(nights, f"SELECT {columns} FROM decisions ORDER BY decided_at")
    assert [tuple(row.values()) for row in found] == [
        ("dismiss", "ada", "a loose cable", None, f'["{change.id}"]', "ada", "too hasty"),
        ("note", "ada", "new driver", "night-2", "[]", None, None),
    ]


@pytest.mark.parametrize(
    ("decide", "said"),
    [
        (lambda triage: triage.exclude("night-77", "x"), "has no run night-77 of demo"),
        (lambda triage: triage.note("night-1", " "), "a note's text cannot be empty"),
        (lambda triage: triage.note("night-1", "x" * 10_001), "at most 10,000 characters"),
        (lambda triage: triage.open_changes([]), "has no open change"),
        (lambda triage: triage.undo("beef", None), "no decision 'beef'; it has none to undo"),
    ],
)
def test_a_decision_about_nothing_is_refused(nights, decide, said):
    with pytest.raises(BadInput, match=said):
        decide(nights.triage)
    assert nights.store.keys("decisions") == []
