"""What the headline, the terminal and a message say of how a run was judged."""

import pytest

from benchmark_ops.report.findings import finding_details, headline, message_of
from benchmark_ops.report.numbers import trial_count
from benchmark_ops.report.terminal import print_summary
from tests.history import night, result
from tests.report.judged import NOISY, case, change, coarse, first, summary


@pytest.fixture
def printed(capsys):
    def printed(run):
        print_summary(run, "")
        return capsys.readouterr().out.splitlines()

    return printed


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([case("a")], "Nothing got worse in 1 series: 1 case was measured, and none failed."),
        (
            [case("a"), coarse("b", 0.12), coarse("c", 0.4), first("d")],
            "Nothing got worse in 1 of 4 series. "
            "2 series could hide a change of up to 40%, and 1 series was not judged.",
        ),
        (
            [coarse("a", 0.034), coarse("memory", 0.9, role="secondary")],
            "2 cases were measured. 1 series could hide a change of up to 3.4%.",
        ),
        ([first("a"), first("b")], "2 cases were measured. Verdicts begin with the next run."),
        ([first("a"), result("b", None)], "1 failing case. Verdicts begin with the next run."),
        ([case("a"), first("b")], "Nothing got worse in 1 of 2 series. 1 series was not judged."),
        (
            [case("a", method=None, resolution=None, limit="its reference build is gone")],
            "1 case was measured. 1 series was not judged.",
        ),
        ([], "0 cases were measured, and not tested for changes."),
    ],
)
def test_a_headline_says_what_could_not_have_been_seen(results, expected):
    assert headline(summary(0, *results)) == expected


def test_findings_and_suspects_do_not_hide_coarse_series():
    results = [case("a"), coarse("b", 0.4)]
    caveat = " 1 series could hide a change of up to 40%."
    found = summary(0, *results, changes=[change("regression", results[0])])
    assert headline(found) == f"1 regression.{caveat}"
    assert headline(summary(0, *results, unsettled=["a"])).endswith(f"unsettled.{caveat}")


@pytest.mark.parametrize(
    ("tested", "expected"),
    [
        (3, "Nothing got worse: 1 case was measured, and none failed."),
        (0, "1 case was measured, and not tested for changes."),
        (None, "1 case was measured, and not tested for changes."),
    ],
)
def test_a_run_without_a_count_claims_no_resolution(printed, tested, expected):
    old = night(0, result("a", 1))
    assert headline(old, tested) == expected
    assert not any("series" in line for line in printed(old))


def test_the_terminal_counts_the_fine_series_and_names_ten_of_the_rest(printed):
    lines = printed(summary(0, case("a"), *(coarse(f"b{n}", 0.4 - n / 100) for n in range(25))))
    seen = "only a change of 40% or more could be seen"
    assert lines[-13] == f"coarse: b0 [torch] time: {seen}, since {NOISY}"
    assert lines[-3:] == [
        "coarse: 15 more; --json lists them all",
        "Judged 1 of 26 series as finely as smallest_change. "
        "25 series could hide a change of up to 40%.",
        "Run night-0 of demo: 26 ok",
    ]
    fine = printed(summary(0, case("a")))
    assert fine[-2] == "Judged 1 of 1 series as finely as smallest_change."


def test_a_first_run_says_once_when_verdicts_begin(printed):
    lines = printed(summary(0, first("a"), first("b")))
    assert lines[-2] == "Verdicts begin with the next run."
    assert not any("judged" in line.lower() for line in lines)


def test_new_series_are_counted_by_case_and_are_not_bad_news(printed):
    results = [case("a"), case("b")]
    changes = [change("new_series", measured) for measured in results]
    run = summary(0, *results, changes=changes)
    assert headline(run) == "No regression was found: 2 cases with new series."
    assert "new series  a [torch]" in printed(run)
    title, body = message_of("demo", changes)
    assert title == "demo: 2 cases with new series"
    assert body.startswith("New series: a [torch]\n  also: b [torch]\n  why: It ran on an H200")
    assert "bad" not in body


def test_a_shift_of_the_machine_is_said_not_to_be_a_regression(printed):
    shift = change("machine", case("a"))
    run = summary(0, case("a"), changes=[shift], open_changes=[shift])
    assert headline(run) == "No regression was found: 1 shift of the machine."
    [still_open] = [line for line in printed(run) if line.startswith("still open")]
    assert still_open.endswith("(the machine, not a regression)")
    _, body = message_of("demo", [shift])
    assert "neither a regression nor an improvement" in body
    assert "bad" not in body
    both = summary(0, case("a"), changes=[shift, change("regression", case("a"))])
    assert headline(both) == "1 regression and 1 shift of the machine."


@pytest.mark.parametrize(
    ("found_in", "expected"),
    [
        ("night-0", "added up since night-1, told in night-0"),
        ("later", "last before night-1, drifting since night-0"),  # as 0.2.0 told a drift
    ],
)
def test_a_creep_added_up_since_its_last_good_run(found_in, expected):
    creep = change("regression", case("a"), shape="drift", found_in=found_in)
    assert dict(finding_details([creep]))["runs"] == expected


def test_trials_that_stop_by_themselves_are_precise_enough():
    assert trial_count(result("a", 1, trials=1, stopped_by="tolerance")).endswith("precise enough")
