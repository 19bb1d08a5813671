"""What repeats say of a suspicion, on both sides of each limit. The noise is 1, the old level 0."""

import math

import numpy as np
import pytest
from scipy.stats import t

from benchmark_ops.stats.new_level import shift_of
from benchmark_ops.stats.night_noise import Noise
from benchmark_ops.stats.series_history import SeriesHistory, Suspicion
from benchmark_ops.stats.suspects import judge

FAR = 1e6


def suspected(level, nights=1, residuals=(0.0,) * 8, weight=None):
    """Return a history and its suspicion. With `weight`, each value at the new level has that."""

    class FixedWeights(Noise):
        def weights(self, values, before, after):
            return np.full(len(values), float(weight))

    noise = (Noise if weight is None else FixedWeights)(False, 1, np.array(residuals))
    history = SeriesHistory(np.repeat([0.0, level], [len(residuals), nights]))
    return history, Suspicion("step", len(residuals), 0, level, noise, len(residuals))


def outcome(level, repeat=None, **more):
    """Return the judgement that repeating ends in, and the number of repeats."""
    history, suspicion = suspected(level, **more)
    repeats = []
    while (judgement := judge(history, suspicion, repeats)) == "again":
        repeats.append(level if repeat is None else repeat)
        assert len(repeats) <= 16
    return judgement, len(repeats)


@pytest.mark.parametrize(
    ("weight", "expected"),
    [
        (13, ("persists", 3)),  # never fewer than three
        (5, ("persists", 4)),  # the sum must reach 20
        (4.99, ("persists", 5)),
        (1.25, ("persists", 16)),  # within 16
        (1.24, ("unclear", 16)),
        (0.63, ("unclear", 16)),  # and it gives up at under half of that pace
        (0.62, ("unclear", 3)),
        (-0.66, ("unclear", 3)),  # a sum under -2 is disproof
        (-0.67, ("gone", 3)),
        (-2, ("gone", 2)),
        (-2.01, ("gone", 1)),
    ],
)
def test_the_repeats_weights_add_up_to_a_judgement(weight, expected):
    assert outcome(FAR, weight=weight) == expected


@pytest.mark.parametrize(
    ("level", "history_nights", "repeats"), [(150, 8, 4), (145, 8, 5), (30, 100, 5), (29, 100, 6)]
)
def test_a_repeat_counts_for_less_in_a_short_history_or_a_small_shift(
    level, history_nights, repeats
):
    """At most half the logarithm of the size times the nights, or of the size squared."""
    assert outcome(level, residuals=[0.0] * history_nights, weight=7) == ("persists", repeats)


def test_repeating_ends_early_if_the_repeats_that_are_left_cannot_be_enough():
    assert outcome(1.5, weight=7) == ("unclear", 3)  # each counts 1.24
    assert outcome(1.55, weight=7) == ("persists", 16)


@pytest.mark.parametrize(
    ("level", "repeat", "is_gone"),
    [
        (3, 1.24, True),
        (3, 1.26, False),
        (3, -3, True),
        (-3, -3, False),
        (8, 1.9, True),  # under a quarter of what was suspected
        (8, 2.1, False),
        (100, 2.4, True),  # unless it is clear in itself
        (100, 2.6, False),
    ],
)
def test_a_repeat_that_is_back_near_the_old_level_dismisses_at_once(level, repeat, is_gone):
    assert (outcome(level, repeat, weight=7) == ("gone", 1)) == is_gone


@pytest.mark.parametrize("repeat", [math.nan, math.inf])
def test_a_repeat_that_is_no_number_leaves_it_unclear(repeat):
    assert outcome(FAR, repeat) == ("unclear", 1)


@pytest.mark.parametrize(("nights", "repeats"), [(10, 10), (11, 10), (12, 9), (20, 5), (30, 5)])
def test_bad_nights_after_the_tenth_count_half_and_supply_at_most_half(nights, repeats):
    assert outcome(FAR, nights=nights, weight=2) == ("persists", repeats)


@pytest.mark.parametrize(
    ("visits", "nights", "judgement"),
    [
        (11, 1, "persists"),  # the first visit is not counted, which leaves a tenth
        (12, 1, "unclear"),
        (22, 3, "persists"),  # 0.21³ is under 1%
        (23, 3, "unclear"),
    ],
)
def test_a_familiar_level_must_last_too_long_for_a_visit(visits, nights, judgement):
    residuals = [FAR] * visits + [0] * (100 - visits)
    assert outcome(FAR, nights=nights, residuals=residuals, weight=7) == (judgement, 3)


def test_the_new_level_is_the_median_of_the_repeats_and_the_last_ten_nights():
    _, suspicion = suspected(100)
    history = SeriesHistory(np.append(np.zeros(8), np.arange(100.0, 120)))
    assert shift_of(history, suspicion, [])[:2] == (0, 114.5)
    assert shift_of(history, suspicion, [200, 200, math.nan])[:2] == (0, 115.5)


@pytest.mark.parametrize(("scatter", "counted"), [(1, 1), (2.9, 2.9), (50, 3)])
def test_the_interval_is_students_for_a_difference_of_two_medians(scatter, counted):
    history, suspicion = suspected(100, residuals=[scatter, -scatter] * 10)
    old_variance = counted**2 * 20 / 19
    new_variance = (2 / 0.6745) ** 2  # from the median absolute deviation
    pooled = (10 * old_variance + 2 * new_variance) / 12
    new_runs = 3 / 2  # three measurements, which share half of their variance
    reach = t.ppf(0.975, 19) * math.sqrt(math.pi / 2 * pooled * (1 / new_runs + 1 / 20))
    shift = shift_of(history, suspicion, [98, 102])
    assert (100 - shift.low, shift.high - 100) == pytest.approx((reach, reach), rel=0.003)


def test_nights_that_resemble_their_neighbours_count_as_fewer():
    def reach(residuals):
        history, suspicion = suspected(100, nights=5, residuals=residuals)
        return shift_of(history, suspicion, []).high - 100

    independent, alike = reach([1, -1] * 10), reach([1] * 10 + [-1] * 10)
    assert (alike / independent) ** 2 == pytest.approx((1 / 2 + 4 / 20) / (1 / 5 + 1 / 20))
