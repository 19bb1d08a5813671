"""What repeats and a comparison make of a suspect that went from 100 to 200."""

import pytest

from benchmark_ops.records import Comparison
from benchmark_ops.regressions.settling import Settlement, SuspectEvidence
from benchmark_ops.regressions.suspects import Suspect
from tests.regressions.changes import change, differing

PERSISTS = [200] * 3
PAIRS = ((1, 2),) * 5


def evidence(repeats, comparison=None, old_repeats=(), failure=None, **fields):
    suspected = change("shift", **fields)
    values = [suspected.before] * 8 + [suspected.after]
    suspect = Suspect(change=suspected, values=values, known=(), floor=0, is_secondary=False)
    return SuspectEvidence(suspect, repeats, list(old_repeats), comparison, failure=failure)


def compared(verdict, ratio, reach=0.01):
    return Comparison(
        **{"id": "case", "benchmark": "a", "environment": "old", "params": {}, "candidate": "new"},
        **{"ratio": ratio, "low": ratio - reach, "high": ratio + reach, "pairs": PAIRS},
        **{"verdict": verdict, "baseline_value": 100, "candidate_value": 100 * ratio},
    )


SAME = compared("same", 1)


@pytest.mark.parametrize(
    ("better", "verdict"), [("lower", "regression"), ("higher", "improvement"), (None, "shift")]
)
def test_a_shift_that_persists_is_named_by_its_metrics_direction(better, verdict):
    found = evidence([210, 210, 215], better=better).settle().change
    assert (found.verdict, found.evidence, found.repeats) == (verdict, "history", (210, 210, 215))
    assert (found.before, found.after, found.level, found.ratio) == (100, 210, 210, 2.1)
    assert 2 < found.low < 2.1 < found.high < 2.2
    assert "It persisted in 3 more measurements" in found.explanation


def test_a_ratio_of_negative_levels_has_its_ends_in_order_and_zero_has_none():
    found = evidence([-49, -50, -51], before=-100, after=-50).settle().change
    assert found.low < found.ratio == 0.5 < found.high
    found = evidence(PERSISTS, before=0).settle().change
    assert (found.verdict, found.ratio) == ("regression", None)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"repeats": [100]}, None),
        ({"repeats": [200], "comparison": SAME}, None),
        ({"repeats": [200]}, "its budget ended"),
        ({"repeats": [float("nan")]}, "the repeats were not clear"),
        ({"repeats": PERSISTS, "failure": "it crashed"}, "it crashed"),
    ],
)
def test_a_suspect_that_is_not_confirmed_is_dismissed_or_says_why_not(given, why):
    assert evidence(**given).settle() == Settlement(unsettled=why)


@pytest.mark.parametrize(
    ("after", "verdict", "ratio", "told"),
    [
        (200, "regression", 2, "regression"),
        (200, "different", 2, "shift"),
        (50, "improvement", 0.5, "improvement"),
        (50, "regression", 1.2, "regression"),  # a worse build, whatever was suspected
        (200, "improvement", 0.8, None),
        (200, "different", 0.8, None),
        (200, "inconclusive", 2, None),
    ],
)
def test_a_comparison_confirms_without_waiting_for_the_repeats(after, verdict, ratio, told):
    found = evidence([after], compared(verdict, ratio), after=after).settle().change
    assert (found and found.verdict) == told
    if found:
        assert (found.evidence, found.pairs, found.level) == ("interleaved", PAIRS, after)
        assert (found.after, found.ratio, found.high) == (100 * ratio, ratio, ratio + 0.01)


@pytest.mark.parametrize(
    ("ratio", "machine", "is_said"),
    [(1.04, 1.029, False), (1.04, 1.031, True), (1.4, 1.19, False), (1.4, 0.79, True)],
)
def test_the_machines_part_is_said_if_over_3_percent_and_half_of_the_builds(
    ratio, machine, is_said
):
    level = 100 * ratio * machine
    found = evidence([level], compared("regression", ratio), after=level).settle().change
    assert (f"the machine has moved by {machine - 1:+.0%}" in found.explanation) == is_said


@pytest.mark.parametrize(
    ("after", "reach", "is_ruled_out"),
    [(200, 0.49, True), (200, 0.51, False), (80, 0.09, True), (80, 0.11, False)],
)
def test_builds_are_ruled_out_if_they_cannot_explain_half_of_the_shift(after, reach, is_ruled_out):
    comparison = compared("inconclusive", 1, reach)
    assert evidence([after], comparison, after=after).is_ruled_out == is_ruled_out


@pytest.mark.parametrize(
    ("comparison", "old_repeat", "kind", "expected"),
    [
        (SAME, 151, "package", ("machine", "interleaved", PAIRS)),
        (SAME, 149, "package", ("regression", "history", ())),
        (SAME, 200, "code", ("regression", "history", PAIRS)),
        (compared("inconclusive", 1, 0.9), 200, "package", ("regression", "history", ())),
    ],
)
def test_it_is_the_machine_if_the_old_build_is_half_as_far_out_and_nothing_was_edited(
    comparison, old_repeat, kind, expected
):
    given = evidence(PERSISTS, comparison, [old_repeat], differences=differing(kind))
    found = given.settle().change
    assert (found.verdict, found.evidence, found.pairs) == expected


def test_a_build_that_is_worse_by_little_is_not_ruled_out():
    assert not evidence(PERSISTS, compared("regression", 1.1)).is_ruled_out


def test_a_shift_from_zero_has_no_ratio_to_rule_out_or_to_confirm():
    assert not evidence(PERSISTS, SAME, before=0).is_ruled_out
    found = evidence(PERSISTS, compared("regression", 2), before=0).settle().change
    assert (found.after, found.ratio) == (200, None)
