"""From trials to metrics: units, roles and valid values."""

import pytest

from benchmark_ops.measurement.trials import Measurement
from benchmark_ops.metrics import standard
from benchmark_ops.records import MetricSpec, TrialSamples
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.schema.log_metrics import LogMetric

USAGE = {"wall_time": 2.0, "peak_memory": 100 << 20}


def trial(usage=USAGE, **reported):
    """Each value is a number, or a number and its unit."""
    given = {name: it if isinstance(it, tuple) else (it, None) for name, it in reported.items()}
    values = {name: value for name, (value, _) in given.items()}
    specs = {name: MetricSpec(unit=unit) for name, (_, unit) in given.items()}
    specs |= {name: standard.USAGE[name] for name in usage}
    return Observation(TrialSamples(values=values | usage), specs)


def measured(*trials, **rules):
    measurement = Measurement({name: LogMetric(**rule) for name, rule in rules.items()})
    for observation in trials:
        measurement.add(observation)
    measurement.conclude()
    return measurement


def test_trials_in_different_units_are_converted_before_they_are_averaged():
    latency = measured(trial(latency=(900, "us")), trial(latency=(1.1, "ms"))).metrics["latency"]
    assert (latency.value, latency.unit) == (pytest.approx(1000), "us")


def test_units_that_cannot_be_converted_fail_the_case():
    failure = measured(trial(size=(1, "MiB")), trial(size=(1, "rows"))).failure
    assert "in MiB and in rows" in str(failure)


def test_the_suites_unit_converts_a_known_unit_and_names_an_unknown_one():
    done = measured(trial(x=5), wall_time={"unit": "ms", "max": 2500}, x={"unit": "ms"})
    wall_time, x = done.metrics["wall_time"], done.metrics["x"]
    assert (wall_time.value, wall_time.smallest_amount, done.failure) == (2000, 500, None)
    assert (x.value, x.unit, x.better) == (5, "ms", "lower")


@pytest.mark.parametrize("reported", [{"time": 0}, {"x": (-1, "ms")}, {"tokens_per_s": 0}])
def test_a_time_or_speed_of_zero_or_less_fails_the_case(reported):
    [name] = reported
    done = measured(trial(**reported))
    assert (done.failure.status, done.metrics[name].value) == ("failed", None)


def test_zero_stands_where_it_can_be_true():
    sound = trial(errors_per_sec=0, queue_time=0, loss=-1, compile_ms=0)
    assert measured(sound, compile_ms={"min": 0}).failure is None


@pytest.mark.parametrize(
    ("reported", "rules", "primary"),
    [
        ({"loss": 1, "speed": 2}, {"speed": {"better": "higher"}}, ["speed"]),
        ({"rows": 1, "p99_ms": 2, "qps": 3}, {}, ["p99_ms", "qps"]),
        ({"rows": 1}, {"rows": {"pattern": "x"}}, ["rows"]),
        ({"rows": 1}, {"rows": {"min": 1}}, ["wall_time"]),
        ({}, {"peak_memory": {"better": "lower"}}, ["wall_time"]),
    ],
)
def test_what_a_case_is_measured_for(reported, rules, primary):
    done = measured(trial(**reported), **rules)
    assert done.deciding == primary
    assert all(metric.is_judged for metric in done.metrics.values())
