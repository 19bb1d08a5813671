"""How many trials a night takes."""

import itertools

import pytest

from benchmark_ops.kinds.command.benchmark import CommandBenchmark
from benchmark_ops.kinds.operators.benchmark import OperatorsBenchmark
from benchmark_ops.measurement.stopping import reason_to_stop
from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.records import TrialSamples
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.suite.definition import Suite

STEADY, NOISY = [100, 100.1], [80, 120]


@pytest.mark.parametrize(
    ("values", "seconds", "noise", "keys", "expected"),
    [
        (STEADY, 0.125, None, {}, (3, "tolerance")),
        (STEADY, 0.125, 0.001, {}, (2, "tolerance")),
        (STEADY, 10, 0.001, {}, (1, "tolerance")),
        (STEADY, 10, None, {}, (3, "tolerance")),
        (NOISY, 0.125, 0.3, {}, (2, "tolerance")),  # the nights differ by more
        (NOISY, 0.125, 0.01, {}, (4, "budget")),
        (NOISY, 0.125, 0.01, {"smallest_change": 0.9}, (2, "tolerance")),
        (NOISY, 0.125, 0.01, {"budget": 5}, (40, "budget")),
        (NOISY, 0.125, 0.3, {"trials": 7}, (7, "trials")),
        (STEADY, 0.125, 0.3, {"tolerance": 0.02}, (5, "tolerance")),
        (NOISY, 1, 0.3, {"tolerance": 0.02}, (30, "budget")),
        (NOISY, 100, 0.3, {"tolerance": 0.02}, (3, "budget")),
    ],
)
def test_trials_stop_when_more_would_not_sharpen_the_verdict_or_as_the_suite_says(
    values, seconds, noise, keys, expected
):
    benchmark = CommandBenchmark(name="b", command="true", **keys)
    assert trials_taken(benchmark, values, seconds, noise) == expected


@pytest.mark.parametrize(
    ("values", "keys", "expected"),
    [
        (NOISY, {}, (3, "budget")),  # it will be paired, however many it gets
        ([98.5, 101.5], {}, (5, "tolerance")),
        (NOISY, {"tolerance": 0.02}, (10, "budget")),
    ],
)
def test_an_operator_gets_further_trials_only_if_they_could_make_it_quiet(values, keys, expected):
    benchmark = OperatorsBenchmark(name="b", operators="add", **keys)
    assert trials_taken(benchmark, values, seconds=0.01, noise=0.001) == expected


def trials_taken(benchmark, values, seconds, noise):
    measurement = Measurement(smallest_change=benchmark.smallest_change)
    for value in itertools.cycle(values):
        measurement.add(Observation(TrialSamples(values={"latency": value})))
        measurement.trial_seconds += seconds
        if reason := reason_to_stop(measurement, benchmark, noise):
            return len(measurement.observations), reason


def test_the_smallest_change_is_the_metrics_own_or_its_benchmarks_or_its_suites():
    own = {"metrics": {"loss": {"smallest_change": "1%"}}}
    benchmarks = [
        {"name": "a", "command": "true"},
        {"name": "b", "command": "true", "smallest_change": "20%", **own},
    ]
    suite = Suite.model_validate({"name": "s", "smallest_change": "5%", "benchmarks": benchmarks})
    shares = []
    for benchmark in suite.benchmarks:
        measurement = Measurement(benchmark.metrics, benchmark.smallest_change)
        measurement.add(Observation(TrialSamples(values={"latency": 1, "loss": 1})))
        shares += [spec.smallest_share for spec in measurement.definitions.specs.values()]
    assert shares == [0.05, 0.05, 0.2, 0.01]
