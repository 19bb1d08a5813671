"""Which shift a history shows, on both sides of each limit. The noise is 1 throughout."""

import numpy as np
import pytest

from benchmark_ops.stats.levels import levels_of
from benchmark_ops.stats.night_noise import Noise
from benchmark_ops.stats.series_history import SeriesHistory, differ
from benchmark_ops.stats.shifts import largest_shift
from benchmark_ops.stats.suspects import suspicions

# Each jump is the median one of normal noise with a deviation of 1, and the median is 0.
WIGGLE = np.array([0, 0.954, 0, -0.954])


def history(*stretches, tonight, known=(), floor=0):
    """Each stretch is a level and its number of nights."""
    levels, lengths = zip(*stretches, strict=True)
    means = np.repeat(levels, lengths)
    return SeriesHistory(np.append(means + np.resize(WIGGLE, len(means)), tonight), known, floor)


def shift(*stretches, changes=None, **more):
    """Return the kind, the start, and the two levels. Each stretch is a change, by default."""
    if changes is None:
        changes = np.cumsum([length for _, length in stretches])[:-1].tolist()
    found = largest_shift(history(*stretches, **more), changes)
    return found and (found.kind, found.start, round(found.before, 2), round(found.after, 2))


def ramp(height, nights):
    return [(height * night / nights, 1) for night in range(1, nights + 1)]


def test_a_series_needs_eight_earlier_runs():
    assert shift((0, 7), tonight=9) is None
    assert shift((0, 8), tonight=9) == ("tonight", 8, 0, 9)


@pytest.mark.parametrize("sign", [1, -1])
def test_tonight_must_be_a_quarter_more_than_the_noise_away(sign):
    assert shift((0, 21), tonight=sign * 1.24) is None
    assert shift((0, 21), tonight=sign * 1.26) == ("tonight", 21, 0, sign * 1.26)


def test_a_shift_must_reach_the_floor():
    assert shift((0, 20), tonight=9, floor=9.1) is None
    assert shift((0, 20), tonight=9, floor=9) == ("tonight", 20, 0, 9)


@pytest.mark.parametrize(("tonight", "is_suspect"), [(1.55, False), (1.65, True)])
def test_a_night_must_be_four_and_a_half_times_as_likely_at_its_own_level(tonight, is_suspect):
    series = history((0, 32), tonight=tonight)
    [weight] = largest_shift(series, []).noise.weights(series.values[-1:], 0, tonight)
    assert (np.exp(weight) > 4.5) == is_suspect
    assert bool(suspicions([series])[0]) == is_suspect


def test_a_shift_around_zero_must_be_more_than_rounding():
    quiet = Noise(relative=False, size=1e-15, residuals=np.zeros(8))
    series = history((0, 8), tonight=0)
    assert not differ(series, quiet, 0, 0.9e-12, size=1)
    assert differ(series, quiet, 0, 1.1e-12, size=1)
    assert differ(series, quiet._replace(relative=True), 1e-15, 2e-15, size=1)


@pytest.mark.parametrize(("nights", "runs"), [(29, 29), (30, 30), (31, 30)])
def test_a_level_rests_on_its_last_30_nights(nights, runs):
    assert largest_shift(history((0, nights), tonight=9), []).baseline_runs == runs


@pytest.mark.parametrize(("last_night", "start"), [(4.9, 21), (5.1, 20), (19.9, 20), (20.1, 21)])
def test_last_night_was_bad_too_if_it_was_within_a_factor_of_two(last_night, start):
    found = shift((0, 20), (last_night, 1), tonight=10, changes=[])
    assert found[:2] == ({20: "step", 21: "tonight"}[start], start)


def test_the_first_eight_nights_are_never_bad():
    assert shift((0, 7), (10, 2), tonight=10, changes=[])[:2] == ("step", 8)
    assert shift((0, 7), (10, 20), tonight=10) is None
    assert shift((0, 8), (10, 20), tonight=10) == ("step", 8, 0, 10)


def test_a_step_must_be_a_quarter_more_than_the_noise():
    assert shift((0, 20), (1.2, 12), tonight=1.2) is None
    assert shift((0, 20), (1.3, 12), tonight=1.3) == ("step", 20, 0, 1.3)


def test_tonight_must_be_nearer_a_steps_new_level_than_its_old():
    assert shift((0, 20), (2, 12), tonight=0.95) is None
    assert shift((0, 20), (2, 12), tonight=1.05) == ("step", 20, 0, 2)


def test_the_larger_of_a_step_and_tonights_shift_is_chosen():
    assert shift((0, 20), (10, 8), tonight=19) == ("step", 20, 0, 10)
    assert shift((0, 20), (10, 8), tonight=21) == ("tonight", 28, 10, 21)


def test_the_noise_of_a_suspicion_is_that_of_the_nights_before_it():
    found = largest_shift(history((0, 20), (10, 8), tonight=10), [20])
    assert (found.noise.size, len(found.noise.residuals)) == (pytest.approx(1), 20)


@pytest.mark.parametrize(("age", "fewest", "most"), [(30, 350, 350), (31, 40, 60)])
def test_a_step_older_than_30_nights_is_tried_on_one_night_in_seven(age, fewest, most):
    tonights = np.linspace(10, 10.1, 350)
    tried = sum(bool(shift((0, 20), (10, age - 1), tonight=value)) for value in tonights)
    assert fewest <= tried <= most


@pytest.mark.parametrize(("tonight", "is_found"), [(2.4, False), (2.6, True)])
def test_the_end_of_an_untold_excursion_is_no_shift_unless_it_clearly_misses(tonight, is_found):
    assert bool(shift((0, 20), (20, 8), tonight=tonight)) == is_found


def test_the_end_of_an_excursion_that_lasted_over_30_nights_is_a_shift():
    assert shift((0, 20), (20, 29), tonight=0) is None
    assert shift((0, 20), (20, 30), tonight=0) == ("tonight", 50, 20, 0)
    assert shift((0, 20), (20, 30), (0, 8), tonight=0) is None
    assert shift((0, 20), (20, 31), (0, 8), tonight=0) == ("step", 51, 20, 0)
    assert shift((0, 20), (20, 31), (0, 29), tonight=0) == ("step", 51, 20, 0)
    tonights = np.linspace(0, 0.1, 30)
    assert not any(shift((0, 20), (20, 31), (0, 30), tonight=value) for value in tonights)


def test_an_excursion_has_ended_if_it_came_back_within_two_and_a_half_times_the_noise():
    assert shift((0, 20), (20, 8), (2.4, 12), tonight=2.4) is None
    assert shift((0, 20), (20, 8), (2.6, 12), tonight=2.6) == ("step", 28, 20, 2.6)


@pytest.mark.parametrize(("nights", "level"), [(9, 0), (10, 1)])
def test_a_level_that_came_back_replaces_the_first_after_ten_nights(nights, level):
    assert shift((0, 20), (20, 8), (1, nights), tonight=-9)[2] == level


@pytest.mark.parametrize(
    ("nights", "told", "before", "runs"),
    [(4, 10.5, 10.5, 2), (5, 10.5, 10, 5), (8, 11.2, 10, 8), (8, 11.3, 11.3, 2)],
)
def test_five_nights_near_a_told_level_replace_it(nights, told, before, runs):
    found = largest_shift(history((0, 20), (10, nights), tonight=30, known=((20, told),)), [20])
    assert (found.before, found.baseline_runs) == (pytest.approx(before), runs)


def test_the_latest_told_step_is_not_found_again():
    assert shift((0, 20), tonight=10, known=((20, 5),)) is None
    assert shift((0, 20), (5, 8), (10, 8), tonight=10, known=((20, 5), (28, 10))) is None


@pytest.mark.parametrize(("change", "starts"), [(22, [20]), (23, [20, 23])])
def test_a_change_within_two_nights_of_a_told_step_is_that_step(change, starts):
    series = history((0, 20), (10, 12), tonight=10, known=((20, 10),))
    levels = levels_of(series, [change], Noise(False, 1, WIGGLE))
    assert [level.start for level in levels] == starts


def test_steps_since_a_told_level_add_up_against_it():
    stretches = (0, 20), (10, 4), (20, 4), (30, 4)
    assert shift(*stretches, tonight=30) == ("step", 28, 20, 30)
    assert shift(*stretches, tonight=30, known=((20, 10),)) == ("step", 28, 10, 30)


def test_catching_up_with_a_told_level_is_no_step():
    assert shift((0, 20), (5, 4), (10, 4), (20, 4), tonight=20, known=((20, 30),)) is None


def drift(*stretches, **more):
    """Return the shift if it is drift. Tonight is at the last level."""
    found = shift(*stretches, tonight=stretches[-1][0], **{"changes": []} | more)
    return found if found and found[0] == "drift" else None


def test_drift_must_be_two_and_a_half_times_the_noise():
    """The last ten nights of a ramp of 40 average about nine tenths of its height."""
    assert drift((0, 40), *ramp(2.5, 40)) is None
    assert drift((0, 40), *ramp(3.2, 40))


def test_drift_is_from_the_first_nights_to_the_last_ten_and_starts_half_way():
    _, start, before, after = drift((0, 40), *ramp(40, 40))
    assert (start, before, after) == (57, 0, pytest.approx(36.5, abs=0.6))


def test_drift_needs_twenty_nights():
    assert drift(*ramp(40, 18), changes=[9]) is None
    assert drift(*ramp(40, 19))


@pytest.mark.parametrize(("nights", "runs"), [(36, 10), (80, 20), (160, 30)])
def test_drift_is_measured_from_the_first_quarter_of_10_to_30_nights(nights, runs):
    found = largest_shift(history((0, nights - 31), *ramp(10, 30), tonight=10), [])
    assert (found.kind, found.baseline_runs) == ("drift", runs)


def test_a_step_is_not_drift():
    assert shift((0, 40), (10, 12), tonight=10, changes=[])[:2] == ("step", 40)


@pytest.mark.parametrize(("step", "before"), [(3.8, -3.8), (4.2, 0)])
def test_drift_is_measured_since_the_last_step_of_four_times_the_noise(step, before):
    assert drift((-step, 24), (0, 24), *ramp(30, 40), changes=[24])[2] == before


@pytest.mark.parametrize(("nights", "is_abrupt"), [(2, False), (3, True)])
def test_a_step_is_abrupt_if_most_of_the_five_nights_before_it_are_far_off(nights, is_abrupt):
    stretches = (-2, 28 - nights), (-20, nights), (0, 24), *ramp(30, 40)
    assert (drift(*stretches, changes=[28])[2] == 0) == is_abrupt


@pytest.mark.parametrize("night", [10, 39])
@pytest.mark.parametrize("spike", [-1000, 1000])
def test_a_spike_does_not_turn_drift_into_a_step(night, spike):
    assert drift((0, night), (spike, 1), (0, 39 - night), *ramp(40, 40))


@pytest.mark.parametrize(("times_the_drift", "kind"), [(1.4, "drift"), (1.6, "tonight")])
def test_drift_wins_unless_tonight_is_half_as_large_again(times_the_drift, kind):
    stretches = (0, 40), *ramp(10, 40)
    _, _, level, _ = shift(*stretches, tonight=1000, changes=[])
    found = shift(*stretches, tonight=level + times_the_drift * drift(*stretches)[3], changes=[])
    assert found[0] == kind


@pytest.mark.parametrize(("told", "before"), [(-2, 0), (3, 3), (20, None)])
def test_only_the_part_of_a_drift_that_is_beyond_the_told_level_counts(told, before):
    found = drift((-20, 20), (0, 20), *ramp(15, 30), known=((20, told),), changes=[20])
    assert (found and found[2]) == before
