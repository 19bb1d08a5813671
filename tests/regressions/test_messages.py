"""Changes in words."""

import pytest

from benchmark_ops.records import MovedKernel, ProfiledResult, Summary
from benchmark_ops.report.findings import (
    finding_details,
    headline,
    message_of,
    percent_change,
    sentence,
)
from tests.regressions.changes import change, differing
from tests.regressions.nights import case


def findings(*verdicts):
    return [change(verdict, finding=str(number)) for number, verdict in enumerate(verdicts)]


def details(*changes):
    return dict(finding_details(list(changes)))


@pytest.mark.parametrize(
    ("changes", "failed", "expected"),
    [
        ([], 0, None),
        ([], 1, "1 failing case."),
        ([change(), change()], 0, "1 regression."),
        (findings("recovered", "recovered"), 2, "2 failing cases and 2 recoveries."),
        (
            findings("shift", "new_failure", "regression"),
            3,
            "1 regression, 3 failing cases (1 new) and 1 shift.",
        ),
    ],
)
def test_a_sentence_counts_findings_with_the_worst_first(changes, failed, expected):
    assert sentence(changes, failed, {}, 0) == expected


@pytest.mark.parametrize(
    ("fields", "tested", "expected"),
    [
        ({"changes": [change()]}, 1, "1 regression."),
        ({"ad_hoc": True}, None, "1 case was measured. An ad hoc run is not judged."),
        ({}, None, "1 case was measured, and not tested for changes."),
        (
            {"results": []},
            0,
            "0 cases were measured, and not tested for changes.",
        ),
        ({"unsettled": ["x"]}, 1, "No change is confirmed, and 1 suspect is unsettled."),
        ({"unsettled": ["x", "y"]}, 2, "No change is confirmed, and 2 suspects are unsettled."),
        ({}, 1, "Nothing got worse: 1 case was measured, and none failed."),
    ],
)
def test_a_headline_says_no_more_than_is_known(fields, tested, expected):
    usual = {"run_id": "run", "suite": "demo", "revision": 1, "ad_hoc": False, "labels": {}}
    usual |= {"started": change().first_bad_started, "results": [ProfiledResult(**dict(case()))]}
    assert headline(Summary(**usual | fields), tested) == expected


def test_a_percentage_has_the_sign_of_the_move():
    ratios = {"ratio": 1.2, "low": 1.1, "high": 1.4}
    assert percent_change(change(**ratios)) == "+20.0% (+10.0% to +40.0%)"
    assert percent_change(change(before=-100, **ratios)) == "-20.0% (-40.0% to -10.0%)"
    assert percent_change(change()) == ""


@pytest.mark.parametrize(
    ("fields", "label", "text"),
    [
        ({}, "runs", "last before good, first bad bad"),
        ({"shape": "drift"}, "runs", "added up since good, told in bad"),
        ({"shape": "drift", "verdict": "shift"}, "runs", "added up since good, told in bad"),
        ({"explanation": "so"}, "evidence", "so"),
        ({"explanation": "so", "metric": None}, "why", "so"),
        ({"differences": differing("code")}, "differs", "x was edited"),
        (
            {"differences": differing("commit", "x", None, "a" * 40)},
            "differs",
            "x none → " + "a" * 12,
        ),
        (
            {"differences": differing("image", "x", "a\n b", "a" + "b" * 80)},
            "differs",
            "x a b → " + "b" * 80,
        ),
    ],
)
def test_the_details_of_a_finding(fields, label, text):
    assert details(change(**fields))[label] == text


def test_three_kernels_are_named_each_in_100_characters():
    kernels = [MovedKernel(name="k" * 200, before=None, after=2)] * 4
    assert details(change(kernels=kernels))["kernels"] == "; ".join(
        ["k" * 100 + " none → 2.00 s"] * 3
    )


@pytest.mark.parametrize(("others", "lines", "last"), [(6, 6, "a [default]"), (7, 6, "and 2 more")])
def test_a_long_list_is_cut_to_five_unless_that_saves_nothing(others, lines, last):
    listed = [text for label, text in finding_details([change()] * (1 + others)) if label == "also"]
    assert len(listed) == lines
    assert listed[-1].startswith(last)


def test_a_message_has_the_owners_and_ten_findings_and_calls_nobody():
    changes = [change(finding=str(number), owner="<!all>") for number in range(12)]
    title, body = message_of("demo", changes)
    assert title == "demo: 12 regressions"
    assert body.startswith("For \u2039!all\u203a\n\nRegression: a [default] time, 100.0 ms")
    assert body.count("Regression: ") == 10
    assert body.endswith("And 2 regressions.\n\nFound in run bad")
