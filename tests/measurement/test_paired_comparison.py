"""Verdicts from made-up pairs of trials."""

import numpy as np
import pytest

from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.suite.cases import make_case
from tests.measurement.test_trials import trial


def compared(draw_pair, budget=60):
    contest = PairedComparison(make_case("b", "e", {}), CommonKeys(name="b"), budget)
    while not contest.seconds or contest.open_metrics(1000):
        pair = contest.read(draw_pair(), ["old", "new"])
        contest.add(pair, "trials")
        contest.seconds += 1
    return {comparison.metric: comparison for comparison in contest.comparisons("new")}


def verdict(draw, ratio, noise):
    def pair():
        one, other = 1 + noise * draw.standard_exponential(2)
        return [trial({}, time=one), trial({}, time=ratio * other)]

    return compared(pair)["time"].verdict


@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_equal_builds_are_seldom_called_different_and_five_percent_is_found(noise):
    draw = np.random.default_rng(0)
    equal = [verdict(draw, 1, noise) for _ in range(150)]
    assert equal.count("regression") + equal.count("improvement") <= 3
    assert [verdict(draw, 1.05, noise) for _ in range(30)].count("regression") >= 29


def test_sides_in_different_units_are_converted():
    [latency] = compared(lambda: [trial(latency=(900, "us")), trial(latency=(1.8, "ms"))]).values()
    assert (latency.verdict, latency.unit) == ("regression", "ms")
    assert (latency.baseline_value, latency.ratio) == pytest.approx((0.9, 2))


def test_every_metric_that_a_night_judges_is_compared():
    old = trial({"peak_memory": 60 << 20, "cpu_time": 0.1}, qps=9, rows=5, lost=1)
    new = trial({"peak_memory": 300 << 20, "cpu_time": 0.3}, qps=9, rows=6, gained=1)
    verdicts = {name: it.verdict for name, it in compared(lambda: [old, new]).items()}
    # A fifth of a second is less than `cpu_time`'s smallest change.
    assert verdicts == {
        "qps": "same",
        "rows": "different",
        "peak_memory": "regression",
        "lost": "failed",
        "gained": "skipped",
    }


def test_many_noisy_metrics_give_no_more_false_alarms_than_one():
    draw = np.random.default_rng(1)

    def side():
        return trial({}, **{f"op{number}_ms": draw.normal(10, 1) for number in range(20)})

    runs = [compared(lambda: [side(), side()], budget=6) for _ in range(60)]
    assert sum(any(it.verdict == "regression" for it in run.values()) for run in runs) <= 3


@pytest.mark.parametrize(("time", "parents"), [(1, "varied"), (1.2, "fresh")])
def test_a_difference_is_measured_with_fresh_parents(time, parents):
    comparison = PairedComparison(make_case("b", "e", {}), CommonKeys(name="b"), 60)
    for _ in range(2):
        pair = comparison.read([trial({}, time=1), trial({}, time=time)], ["old", "new"])
        comparison.add(pair, "trials")
    assert comparison.parents_needed() == parents
