"""A night's verdicts from made-up pairs of trials."""

import dataclasses
import itertools
import math

import numpy as np
import pytest

from benchmark_ops.measurement.night_comparison import NightComparison
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.suite.cases import make_case
from tests.measurement.test_trials import trial


def judged(draw_pair, names=("time",), seconds=0.15, budget=60, deadline=math.inf, **keys):
    """Return the rows by metric, and the parents that each pair after the first asked for."""
    benchmark = CommonKeys(name="b", **keys)
    comparison = NightComparison(make_case("b", "e", {}), benchmark, budget, list(names), deadline)
    comparison.add_warmup(comparison.read(draw_pair(), ["old", "new"]))
    parents = []
    while comparison.open_metrics(1000):
        parents.append(comparison.parents_needed())
        comparison.add(comparison.read(draw_pair(), ["old", "new"]), "trials")
        comparison.seconds += seconds
    return {row.metric: row for row in comparison.comparisons("new")}, parents


def noisy(draw, ratio, noise, slow_share=0):
    def pair():
        old, new = np.exp(noise / 2 * draw.standard_t(4, 2))  # pairs scatter by `noise`
        if draw.random() < slow_share:
            new *= 3
        return [trial({}, time=old), trial({}, time=ratio * new)]

    return pair


def rows(count, *arguments, **options):
    draw = np.random.default_rng(0)
    return [judged(noisy(draw, *arguments, **options))[0]["time"] for _ in range(count)]


def verdicts(*arguments, **options):
    return [row.verdict for row in rows(*arguments, **options)]


def test_a_deadline_that_has_passed_leaves_each_stage_its_fewest_pairs():
    found, parents = judged(noisy(np.random.default_rng(0), 1, 0.3), deadline=0)
    assert (found["time"].verdict, len(parents)) == ("inconclusive", 3)


def test_a_screen_that_could_never_clear_a_case_stops_early():
    found = rows(20, 1, 0.3)
    assert {row.verdict for row in found} == {"inconclusive"}
    assert np.median([row.seconds for row in found]) < 3


def test_equal_builds_are_cleared_quickly():
    found = rows(60, 1, 0.02)
    assert {row.verdict for row in found} == {"same"}
    assert np.mean([row.seconds for row in found]) < 2


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.02, 0.05, 0.3])
def test_equal_builds_are_never_called_different(noise):
    assert set(verdicts(200, 1, noise)) <= {"same", "inconclusive"}


def test_five_percent_is_told_with_its_size_and_two_percent_is_not():
    found = rows(20, 1.05, 0.03)
    assert {row.verdict for row in found} == {"regression"}
    assert [row.ratio for row in found] == pytest.approx([1.05] * 20, abs=0.02)
    assert verdicts(20, 1.04, 0.02).count("regression") >= 16
    assert set(verdicts(20, 1.02, 0.01)) == {"same"}


def test_a_slowdown_of_only_some_trials_is_told():
    assert verdicts(20, 1, 0.02, slow_share=0.3).count("regression") >= 18


def test_a_proof_has_fresh_parents_and_none_of_the_screens_pairs():
    times = itertools.chain([2.0] * 4, itertools.repeat(1.5))
    found, parents = judged(lambda: [trial({}, time=1), trial({}, time=next(times))])
    assert parents == ["alike"] * 3 + ["fresh"] * 4
    assert (found["time"].verdict, found["time"].ratio) == ("regression", pytest.approx(1.5))


def test_a_suspect_that_the_proof_does_not_show_is_the_same():
    times = itertools.chain([2.0] * 4, itertools.repeat(1))
    found, _ = judged(lambda: [trial({}, time=1), trial({}, time=next(times))])
    assert found["time"].verdict == "same"


def test_noise_ends_with_the_screens_share_of_the_budget_and_keeps_its_interval():
    times = itertools.cycle([0.7, 1.3])
    found, _ = judged(lambda: [trial({}, time=1), trial({}, time=next(times))], seconds=1)
    row = found["time"]
    assert (row.verdict, row.seconds) == ("inconclusive", 10)
    assert row.low < 0.9 < 1.1 < row.high


def test_each_metric_that_was_asked_for_has_a_row_by_its_own_smallest_change():
    old = trial({"peak_memory": 900 << 20}, time=(1000, "ms"), top1=0.5, rows=7, other=1)
    new = trial({"peak_memory": 950 << 20}, time=(1.08, "s"), top1=0.49, rows=9, other=2)
    found, parents = judged(
        lambda: [old, new],
        ["time", "top1", "rows", "peak_memory", "absent"],
        seconds=5,
        smallest_change=0.1,
        metrics={"top1": {"smallest_change": 0.01, "better": "higher"}},
    )
    assert {name: row.verdict for name, row in found.items()} == {
        "time": "same",
        "top1": "regression",
        "rows": "different",
        "peak_memory": "same",
        "absent": "skipped",
    }
    assert (found["time"].unit, found["time"].baseline_value) == ("s", pytest.approx(1))
    assert len(parents) == 7


def waiting(draw, own_time, **reported):
    share = draw.uniform(0.3, 1)
    observation = trial({}, time=own_time / share, qps=share / own_time, **reported)
    return dataclasses.replace(observation, own_share=share)


def test_waits_for_a_core_are_taken_out_of_times_and_speeds_that_they_disturb():
    draw = np.random.default_rng(0)
    found, _ = judged(
        lambda: [waiting(draw, 1, gpu_ms=4, rows=5), waiting(draw, 1.05, gpu_ms=4, rows=5)],
        ["time", "qps", "gpu_ms", "rows"],
    )
    ratios = {name: row.ratio for name, row in found.items()}
    assert ratios == pytest.approx({"time": 1.05, "qps": 1 / 1.05, "gpu_ms": 1, "rows": 1})
    assert found["gpu_ms"].baseline_value == 4


def test_a_correction_that_contradicts_the_raw_values_is_not_used():
    draw = np.random.default_rng(0)

    def side(share):
        time = draw.normal(1, 0.01)
        return dataclasses.replace(trial({}, time=time / share), own_share=share / time)

    found, _ = judged(lambda: [side(1), side(0.5)])
    assert found["time"].ratio == pytest.approx(2, abs=0.05)


def test_equal_builds_never_differ_when_a_busy_machine_slows_some_pairs_a_hundredfold():
    draw = np.random.default_rng(0)

    def pair():
        level, noise = (100, 0.3) if draw.random() < 0.15 else (1, 0.02)
        return [trial({}, time=level * math.exp(draw.normal(0, noise))) for _ in range(2)]

    found = {judged(pair, budget=6)[0]["time"].verdict for _ in range(100)}
    assert found == {"same", "inconclusive"}
