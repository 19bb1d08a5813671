import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_ops.stats.new_level import shift_of
from benchmark_ops.stats.series_history import SeriesHistory
from benchmark_ops.stats.suspects import MOST_REPEATS, judge, suspicions


def history(values, known=(), floor=0):
    return SeriesHistory(np.array(values, dtype=float), known, floor)


def suspect(series):
    [suspicion] = suspicions([series])
    return suspicion


def settle(series, measurements):
    """The judgement, or None without a suspect, and the repeats that it took."""
    suspicion, repeats = suspect(series), []
    if suspicion is None:
        return None, repeats
    for value in measurements:
        repeats.append(value)
        if (judgement := judge(series, suspicion, repeats)) != "again":
            return judgement, repeats
    raise AssertionError("it never stopped asking")


def noisy(means, seed=0):
    return np.array(means) * np.random.default_rng(seed).normal(1, 0.01, len(means))


def around(level, seed=0):
    return noisy([level] * MOST_REPEATS, seed + 1000)


def alerts(means, seed):
    """What is told while the nights come one by one."""
    values, known, told = noisy(means, seed), (), []
    for night in range(len(values)):
        series = history(values[: night + 1], known)
        judgement, repeats = settle(series, around(means[night], seed * 1000 + night))
        if judgement == "persists":
            suspicion = suspect(series)
            known += ((suspicion.start, shift_of(series, suspicion, repeats).after),)
            told.append(night)
    return told


@pytest.mark.parametrize(("old", "new"), [(100, 90), (100, 110), (0, 1), (5, 0), (-10, -9)])
def test_a_step_in_a_constant_series_persists_after_three_repeats(old, new):
    series = history([old] * 8 + [new])
    assert suspect(series)[:4] == ("tonight", 8, old, new)
    assert settle(series, itertools.repeat(new)) == ("persists", [new] * 3)
    assert shift_of(series, suspect(series), [new] * 3)[:2] == (old, new)


@pytest.mark.parametrize(
    "series",
    [
        history([]),
        history([100] * 7 + [50]),
        history([100] * 20),
        history([0.3] * 8 + [0.1 + 0.2]),
        history([0] * 8 + [1e-17]),
        history([100] * 8 + [100.05]),
        history([100] * 8 + [90], floor=11),
        history([100] * 8 + [90], known=((8, 90),)),
        history([100] * 8 + [90] * 20, known=((8, 90),)),
        history([100] * 20 + [80, 100]),
        history([100] * 20 + [80] * 5 + [100]),
        history([100] * 100 + [80] * 10 + [100] * 5),
    ],
)
def test_what_is_no_suspect(series):
    assert suspect(series) is None


@pytest.mark.parametrize(("new", "fewest"), [(80, 100), (90, 99), (110, 99), (95, 80)])
def test_eight_runs_are_enough_for_the_first_night(new, fewest):
    judgements = [
        settle(history(noisy([100] * 8 + [new], seed)), around(new, seed))[0] for seed in range(100)
    ]
    assert judgements.count("persists") >= fewest


def test_a_blip_is_gone_and_mostly_after_one_repeat():
    settled = [
        settle(history(noisy([100] * 9 + [80], seed)), around(100, seed)) for seed in range(100)
    ]
    assert all(judgement != "persists" for judgement, _ in settled)
    assert sum(judgement == "gone" and len(repeats) == 1 for judgement, repeats in settled) >= 90


def test_an_old_blip_does_not_hide_a_step_to_the_same_level():
    for seed in range(20):
        series = history(noisy([100] * 8 + [90, 100, 90], seed))
        assert settle(series, around(90, seed))[0] == "persists"
        assert suspect(series).start == 10


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("then", [80, 100])
def test_each_step_is_told_once_even_on_the_next_night(then, seed):
    assert alerts([100] * 10 + [90] + [then] * 25, seed) == [10, 11]


def test_repeats_do_not_confirm_a_mode_that_the_history_often_visits():
    for seed in range(20):
        series = history(noisy([100, 100, 100, 100, 100, 80] * 8, seed))
        assert settle(series, around(80, seed))[0] != "persists"


def test_staying_in_such_a_mode_is_a_step():
    series = history(noisy([100, 100, 80, 100, 100] * 12 + [80] * 25))
    assert settle(series, around(80))[0] == "persists"
    assert suspect(series)[:2] == ("step", 60)


def test_a_step_that_was_missed_is_found_where_it_began():
    for nights in (2, 3, 20):
        series = history(noisy([100] * 40 + [90] * nights))
        assert suspect(series)[:2] == ("step", 40)
        assert settle(series, around(90))[0] == "persists"


def test_drift_is_named_and_persists():
    histories = [
        history(noisy([100] * 40 + [*np.linspace(100, 92, 40)], seed)) for seed in range(20)
    ]
    assert sum(getattr(suspect(series), "kind", None) == "drift" for series in histories) >= 16
    assert sum(settle(series, around(92))[0] == "persists" for series in histories) >= 16


def test_drift_that_has_stopped_is_not_told_again():
    told = alerts([100] * 20 + [*np.linspace(100, 95, 30)] + [95] * 50, seed=0)
    assert 1 <= len(told) <= 3
    assert told[-1] < 70


def test_an_old_step_that_repeats_keep_denying_is_tried_on_few_nights():
    values = noisy([100] * 40 + [90] * 110)
    tried = sum(suspect(history(values[:end])) is not None for end in range(80, 150))
    assert 3 <= tried <= 25


def test_an_old_excursion_is_no_suspect():
    values = noisy([100] * 100 + [80] * 100 + [100] * 80)
    found = [suspect(history(values[:end])) for end in range(240, 280)]
    assert all(shift is None or shift.start > 230 for shift in found)


def test_the_interval_holds_the_true_ratio():
    held = 0
    for seed in range(200):
        series = history(noisy([100] * 12 + [90], seed))
        shift = shift_of(series, suspect(series), around(90, seed)[:4])
        held += shift.low <= 0.9 * shift.before <= shift.high
        assert shift.high - shift.low < 9
    assert held >= 188


NUMBERS = st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0, 100.0])


@pytest.mark.filterwarnings("error")
@settings(max_examples=80)
@given(
    st.lists(st.tuples(NUMBERS, st.integers(1, 12)), min_size=2, max_size=8),
    st.lists(st.tuples(st.integers(0, 40), NUMBERS), max_size=2),
    st.lists(NUMBERS, min_size=1, max_size=3),
)
def test_any_history_is_settled_within_the_most_repeats(runs, known, measurements):
    series = history([value for value, length in runs for _ in range(length)], tuple(known))
    judgement, repeats = settle(series, (measurements * MOST_REPEATS)[:MOST_REPEATS])
    if judgement:
        suspicion = suspect(series)
        assert max([7, *(start for start, _ in known)]) < suspicion.start < len(series.values)
        shift = shift_of(series, suspicion, repeats)
        assert shift.low <= shift.after <= shift.high
