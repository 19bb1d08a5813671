"""A series' level and noise, and the repeats that test a night against them."""

import numpy as np
import pytest

from benchmark_ops.stats.baseline import baseline_of, level_of, scale_of, scatter_of
from benchmark_ops.stats.repeats import outcome_of


def baseline(values, starts):
    return baseline_of(values, starts, level_of(values[starts[-1] :], None), scale_of(values))


@pytest.mark.parametrize(
    ("values", "told", "level"),
    [([100] * 10 + [150] * 20, None, 100), ([300], 150, 150), ([151, 152, 153], 150, 151)],
)
def test_a_level_is_that_of_its_first_nights_and_of_what_was_told(values, told, level):
    assert level_of(np.array(values, float), told) == level


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("level", [1e-6, 1e9, -50])
def test_the_noise_is_a_share_that_neither_a_step_nor_an_odd_night_moves(seed, level):
    values = level * np.random.default_rng(seed).normal(1, 0.02, 40)
    values[20:] *= 1.2
    values[-3] *= 2
    found = baseline(values, starts=[0, 20])
    assert 0.01 < found.noise < 0.035
    assert found.recent_noise > 0.2


@pytest.mark.parametrize("nights", [4, 10, 30])
def test_the_interval_covers_the_level_95_times_in_100(nights):
    random = np.random.default_rng(0)
    covered = []
    for values in random.lognormal(0, 0.1, (1000, nights + 1)):
        scale = scale_of(values)
        _, low, high = scatter_of(values[:-1], [0], scale).around(values[-1], 0, scale)
        covered.append(low <= 1 <= high)
    assert 0.93 < np.mean(covered) < 0.97


def outcome(draw, usual_trials=20):
    shifts = np.array([])
    while (found := outcome_of(shifts, 0.04, usual_trials, False)) == "again":
        shifts = np.append(shifts, draw(max(4, len(shifts))))
    return found


def test_repeats_tell_a_step_and_slow_trials_from_noise_and_rare_spikes():
    random = np.random.default_rng(0)

    def outcomes(step=0.0, share=0.0, usual_trials=20):
        def draw(count):
            return random.normal(step, 0.01, count) + (random.random(count) < share)

        return [outcome(draw, usual_trials) for _ in range(300)]

    assert outcomes(step=0.1).count("steady") == 300
    assert outcomes().count("gone") == 300
    assert set(outcomes(share=0.02)) <= {"gone", "unclear"}
    assert outcomes(share=0.4).count("intermittent") > 230
    young = outcomes(share=0.4, usual_trials=3)  # three trials could have missed them
    assert set(young) == {"gone", "unclear"}
