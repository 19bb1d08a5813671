"""What a night concludes: its suspects, their budget, and its changes in findings."""

import json

import pytest

from benchmark_ops.pipeline.publish import publish_run
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.records import Metric
from benchmark_ops.regressions.causes.explaining import with_finding
from benchmark_ops.regressions.records import ConfirmationResult, confirmations, detection_of
from benchmark_ops.regressions.settling.evidence import Settlement
from benchmark_ops.regressions.suspects import size_of
from tests.regressions.changes import change, differing
from tests.regressions.nights import SUITE, case, timed, verdicts


def measured(benchmark, time, memory=100, seconds=1):
    metrics = {
        "time": Metric(value=time, better="lower", role="primary"),
        "memory": Metric(value=memory, better="lower", role="secondary"),
    }
    return case(benchmark=benchmark, **metrics).model_copy(update={"seconds": 3 * seconds})


@pytest.fixture
def steady(nights):
    for _ in range(8):
        nights.publish(measured("a", 100), measured("b", 100))
    return nights


def subjects(changes):
    return [f"{found.benchmark} {found.metric}" for found in changes]


def test_a_series_is_tested_from_its_second_night(nights):
    runs = [nights.begin(timed(100))]
    publish_run(runs[0])
    runs.append(nights.begin(timed(200)))
    counts = [(it.too_new, it.tested, len(it.suspects)) for it in map(detection_of, runs)]
    assert counts == [(1, 0, 0), (0, 1, 1)]


def test_the_worst_comes_first_and_a_secondary_metric_after_the_primary_ones(steady):
    run = steady.begin(measured("a", 110, memory=900), measured("b", 120, memory=1))
    expected = ["b time", "a time", "a memory", "b memory"]
    assert subjects(suspect.change for suspect in detection_of(run).suspects) == expected
    changes = summarize(run).changes
    assert subjects(changes) == expected
    assert {(found.last_good_run, found.first_bad_run) for found in changes} == {
        ("night-8", "night-9")
    }


def test_a_secondary_metric_joins_the_finding_of_its_cases_primary_one(steady):
    run = steady.begin(measured("a", 110, memory=900), measured("b", 100, memory=900))
    time, memory, _ = (suspect.change for suspect in detection_of(run).suspects)
    settlements = {
        found.metric: Settlement(
            change=found.model_copy(update={"verdict": "regression", "evidence": evidence})
        )
        for found, evidence in [(time, "interleaved"), (memory, "history")]
    }
    confirmations(run, time.case_id).add(ConfirmationResult(settlements=settlements, seconds=7))
    summary = summarize(run)
    first, second, other = (found.finding for found in summary.changes)
    assert first == second != other
    assert other  # with no primary change, it keeps its own
    assert summary.confirm_seconds == 7 + 1  # the other case took one


@pytest.mark.parametrize(
    ("confirmation", "dismissed", "why"),
    [
        (ConfirmationResult(settlements={"time": Settlement()}), 1, None),
        (ConfirmationResult(settlements={"time": Settlement(unsettled="noisy")}), 0, "noisy"),
        (ConfirmationResult(error="it broke"), 0, "it broke"),
        (None, 0, "it is yet to be measured again"),
    ],
)
def test_a_suspect_that_is_not_confirmed_is_counted_or_listed(steady, confirmation, dismissed, why):
    result = measured("a", 200)
    run = steady.begin(result, measured("b", 100), confirms=False)
    if confirmation:
        confirmations(run, result.id).add(confirmation)
    summary = summarize(run)
    assert (summary.changes, summary.dismissed) == ((), dismissed)
    assert summary.unsettled == ((f"a [default] time: {why}",) if why else ())


@pytest.mark.parametrize(
    ("budget", "seconds", "expected"),
    [
        (None, (1, 2), [120, 120]),  # each has the time of a comparison
        (None, (20, 40), [200, 400]),  # long trials share ten minutes at least
        (None, (100, 200), [800, 1600]),  # or 24 trials of the worst, at 8 a suspect
        (None, (100, 201), [2400]),
        (None, (20, 1980), [3000]),  # or half of the run's time
        (24, (1, 2), [8, 16]),
        (23, (1, 2), [23]),
        (0, (1, 2), []),
    ],
)
def test_the_budget_goes_to_the_worst_suspects(steady, monkeypatch, budget, seconds, expected):
    if budget is not None:
        monkeypatch.setitem(SUITE, "confirm_budget", budget)
    results = measured("a", 300, seconds=seconds[0]), measured("b", 200, seconds=seconds[1])
    run = steady.begin(*results)
    ids = [result.id for result in results]
    assert detection_of(run).chosen == pytest.approx(dict(zip(ids, expected, strict=False)))
    summary = summarize(run)
    assert len(summary.changes) == len(expected)
    reasons = [text.partition(": ")[2] for text in summary.unsettled]
    assert reasons == ["the budget for measuring again ended"] * (2 - len(expected))


def test_a_recovery_closes_its_regression_and_no_other(steady):
    _, other = steady.publish(measured("a", 300), measured("b", 200)).changes
    summary = steady.publish(measured("a", 100), measured("b", 200))
    assert (verdicts(summary), summary.open_changes) == (["recovered"], (other,))


@pytest.mark.parametrize(
    ("before", "tonight", "only", "cause"),
    [
        (case(), [], (), "it is no longer in the plan"),
        (case(), [], ("b",), None),
        (case(), [case("skipped")], (), "skipped: None"),
        (case(), [case("skipped", quarantine="flaky")], (), None),
        (case(), [case("failed")], (), "failed: None"),
        (case(), [case("failed", quarantine="flaky")], (), None),
        (case("lost"), [case("lost")], (), None),
        (case("failed"), [], (), None),
        (case(quarantine="flaky"), [], (), None),
    ],
)
def test_a_case_is_lost_only_if_it_was_well_and_is_not_set_aside(
    nights, before, tonight, only, cause
):
    other = case(benchmark="b")
    nights.publish(before, other)
    changes = nights.publish(*tonight, other, only=only).changes
    expected = [(cause, "night-1")] if cause else []
    assert [(found.explanation, found.last_good_run) for found in changes] == expected
    assert nights.publish(*tonight, other, only=only).changes == ()


def test_two_runs_at_once_each_tell_what_only_they_found(steady):
    first = steady.begin(measured("a", 200), measured("b", 100))
    second = steady.begin(measured("a", 200, memory=900), measured("b", 100))
    assert subjects(publish_run(first).changes) == ["a time"]
    assert subjects(publish_run(second).changes) == ["a memory"]


def test_a_secondary_metric_keeps_its_stored_name(steady):
    run = steady.begin(measured("a", 100, memory=900), measured("b", 100))
    [suspect] = json.loads(steady.store.read(f"{run.folder}/detections/000001.json"))["suspects"]
    assert suspect["is_beside_the_point"] is True
    assert detection_of(run).suspects[0].is_secondary


def test_a_partial_run_does_not_hide_a_case_that_left_the_plan(nights):
    nights.publish(case(), case(benchmark="b"))
    nights.publish(case(benchmark="b"), only=("b",))
    assert verdicts(nights.publish(case(benchmark="b"))) == ["missing"]


def test_a_case_that_a_partial_run_added_is_missed_by_the_next_whole_one(nights):
    nights.publish(case())
    nights.publish(case(benchmark="b"), only=("b",))
    [found] = nights.publish(case()).changes
    assert (found.verdict, found.benchmark, found.last_good_run) == ("missing", "b", "night-2")


PACKAGE = {"differences": differing("package")}
TRIED = PACKAGE | {"evidence": "history", "pairs": ((1, 1),)}


@pytest.mark.parametrize(
    ("both", "second", "is_shared"),
    [
        ({}, {"metric": "memory"}, True),
        ({}, {"benchmark": "b"}, False),
        ({}, {"first_bad_run": "earlier"}, False),
        (PACKAGE, {"benchmark": "b"}, True),
        (PACKAGE, {"differences": differing("package", "y")}, False),
        (PACKAGE | {"evidence": "history"}, {"benchmark": "b"}, True),
        ({"differences": differing("driver")}, {"benchmark": "b"}, True),
        ({"differences": differing("hardware")}, {"benchmark": "b"}, False),
        (TRIED, {"benchmark": "b"}, False),
        (TRIED | {"evidence": "interleaved"}, {"benchmark": "b"}, True),
        ({"verdict": "machine"}, {"benchmark": "b"}, True),
        ({"verdict": "new_failure", "explanation": "x"}, {"benchmark": "b"}, True),
        ({"verdict": "new_failure", "explanation": "x"}, {"explanation": "y"}, False),
        (PACKAGE | {"verdict": "missing", "explanation": "x"}, {"explanation": "y"}, True),
    ],
)
def test_changes_share_a_finding_if_they_share_a_cause(both, second, is_shared):
    findings = {with_finding(change(**fields)).finding for fields in (both, both | second)}
    assert (len(findings) == 1) == is_shared


def test_halving_and_doubling_are_equally_large_and_a_change_of_sign_is_larger():
    sizes = [size_of(change(after=after)) for after in (None, 50, 200, -1)]
    assert sizes == pytest.approx([0, 0.693, 0.693, 1], abs=0.001)
