import io
import json
import statistics
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.errors import BadInput
from benchmark_ops.kinds.command.logs import hits, percentiles
from benchmark_ops.kinds.command.logs.metrics import read_metrics
from benchmark_ops.suite.loading import check_suite
from tests.project import command

REDUCERS = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "p90": lambda values: np.percentile(values, 90),
    "min": min,
    "max": max,
    "sum": sum,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
}
SPEED = r"Speed: (\S+)"


def rules(metrics):
    suite = {"name": "s", "benchmarks": [command("b", "true", metrics=metrics)]}
    return check_suite(suite, str).benchmarks[0].metrics


def readings_of(output, metrics, ranks=1):
    data = output if isinstance(output, bytes) else output.encode()
    return read_metrics(io.BytesIO(data), rules(metrics), ranks)


def read_all(output, metrics, ranks=1):
    readings = readings_of(output, metrics, ranks)
    return readings.values | readings.missing


def read(output, pattern=SPEED, **keys):
    return read_all(output, {"m": {"pattern": pattern, **keys}})["m"]


def small_chunks(size):
    limits = {"LONGEST_MATCH": 50, "LONGEST_LINE": 300}
    return mock.patch.multiple(hits, CHUNK_BYTES=size, **limits)


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=60),
    st.sampled_from(list(REDUCERS)),
    st.sampled_from([b"\n", b"\r\n", b"\r", b"\b\b", b" \xff\xfe ", b"\x1b[0m\n\x1b[1;32m"]),
    st.sampled_from([b" ", b"\n"]),
    st.integers(1, 200),
    st.integers(0, 20),
)
def test_any_chunk_size_gives_the_same_number(values, reduce, between, after_label, chunk, skip):
    printed = [float("nan")] * skip + values
    output = between.join(b"Speed:%b%r" % (after_label, value) for value in printed)
    with small_chunks(chunk):
        found = read(output, r"Speed:\s(\S+)", reduce=reduce, skip=skip)
    assert found == pytest.approx(REDUCERS[reduce](values), abs=1e-4)


@given(
    st.lists(
        st.floats(-1e9, 1e9) | st.sampled_from([-1.0, -0.0, 0.0, 1.0, 1 + 2**-50]),
        min_size=1,
        max_size=30,
    ),
    st.sampled_from([0, 1, 50, 90, 99.9, 100]),
    st.integers(1, 12),
)
def test_percentiles_are_exact_beyond_memory(values, percent, block):
    numbers = percentiles.NumbersOnDisk(io.BytesIO())
    numbers.add(np.array(values))
    with mock.patch.object(percentiles, "BLOCK", block):
        found = numbers.percentile(percent)
    assert found == pytest.approx(np.percentile(values, percent), rel=1e-12, abs=1e-6)


def test_anchors_mean_lines():
    assert read(b"total speed 9\r\nspeed 1\r\nspeed 3\r\n", r"^speed (\d+)$") == 2


def test_a_pattern_without_a_group_is_the_number():
    assert read(b"took 12 ms", r"\d+") == 12


def test_colour_inside_a_match():
    assert read(b"Speed: \x1b[1m7.5\x1b(B\x1b[m\n") == 7.5


@pytest.mark.parametrize("text", ["nan", "inf", "1.2.3", "1,024", "1e300"])
def test_what_is_not_a_number_is_never_skipped(text):
    assert f"matched '{text}'" in read(f"Speed: 1\nSpeed: {text}\nSpeed: 2\n")


def test_last_does_not_mind_an_earlier_nan():
    assert read(b"Speed: nan\nSpeed: 2\n", reduce="last") == 2


def test_no_match_is_not_zero():
    assert "nothing in the output matches" in read(b"quiet\n", reduce="sum")
    assert "leaves none of its 1 hits" in read(b"Speed: 1\n", reduce="sum", skip=1)


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(hits, "SEARCH_SECONDS", 0.05)
    assert "too slow" in read(b"a" * 100 + b"b", r"(?:a|aa)+(\d)")


def test_metrics_that_share_a_pattern_keep_their_own_values():
    metrics = {
        "all": {"pattern": SPEED},
        "first": {"pattern": SPEED, "reduce": "first", "skip": 1},
        "worker": {"pattern": SPEED, "reduce": "sum", "skip": 1, "ranks": "divide"},
        "job": {"pattern": SPEED, "skip": 1, "ranks": "multiply", "scale": 10},
    }
    found = read_all("Speed: nan\nSpeed: 2\nSpeed: 6\n", metrics, ranks=4)
    assert "'nan'" in found.pop("all")
    assert found == {"first": 2, "worker": 2, "job": 160}


@pytest.mark.parametrize(
    ("text", "value"),
    [("u \u22123", -3), ("loss=-1.5e-3;", -0.0015), ("took-5ms", 5), ("No.7", 7), ("at .5", 0.5)],
)
def test_a_number_amid_text(text, value):
    assert read(text, ".+", amid_text=True) == value


def test_two_numbers_amid_text_are_not_guessed_between():
    assert "not a finite number" in read("top5 0.9", ".+", amid_text=True)


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=20),
    st.sampled_from([None, 1]),
    st.text('{}"\\\n é', max_size=5),
    st.integers(1, 300),
)
def test_json_objects_among_other_lines(values, indent, note, chunk):
    objects = [{"note": note, "a": [{"b.c": value}], "inner": {"a": [0]}} for value in values]
    output = "".join(f"INFO {json.dumps(it, indent=indent)}\n{{oops}} {{}}\n" for it in objects)
    with small_chunks(chunk):
        found = read(output, None, json_key="a.0.b.c", reduce="sum")
    assert found == pytest.approx(sum(values), abs=1e-4)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ('{"x": 1}\n{"x": NaN}', "'NaN'"),
        ('{"x": true}', "'true'"),
        ('{"x": null}', "'null'"),
        ('{"x": [1]}', "a list or object"),
        ('{"x": 1}\n{"x": 2,}', "invalid JSON"),
        ('{"y": {"x": 1}}', "no JSON object"),
    ],
)
def test_json_without_a_number(output, cause):
    assert cause in read(output, None, json_key="x")


def test_a_column_of_a_table():
    header = "name, Power [W], fan [%]\r\n"
    table = f'starting\n{header}"a, b", 10.5 W, [N/A]\r\n\r\nnoise\n{header}c, 20, 30 %'
    found = read_all(table, {name: {"column": name, "reduce": "sum"} for name in ("power", "fan")})
    assert found["power"] == 30.5
    assert "'[N/A]'" in found["fan"]
    assert "no CSV table" in read(table, None, column="heat")


def mllog(key, time, value=None, **metadata):
    event = {"time_ms": 1_700_000_000_000 + time, "key": key, "value": value, "metadata": metadata}
    return f"0: :::MLLOG {json.dumps(event, sort_keys=time % 2)}\n"


POLICY_LOGS = {
    "tf_cnn_benchmarks": (
        "1\timages/sec: 10.0 +/- 0.0 (jitter = 0.0)\t7.1\n"
        "10\timages/sec: 20.0 +/- 0.1 (jitter = 0.2)\t7.0\n" + "total images/sec: 41.5\n" * 2,
        {"throughput": 41.5, "step_throughput": 15},
    ),
    "mxnet": (
        "".join(
            f"Epoch[{n}] Batch [5]\tSpeed: {n}00.0 samples/sec\taccuracy=nan\n"
            f"Epoch[{n}] Time cost={n}.5\nEpoch[{n}] Validation-accuracy=0.{n}\n"
            for n in (1, 2)
        ),
        {"throughput": 150, "training_time": 4, "validation_accuracy": 0.2},
    ),
    "keras": (
        "".join(f"TimeHistory: 9.1 seconds, {n}.00 examples/second between\n" for n in (1, 6, 8)),
        {"throughput": 7},
    ),
    "pytorch_imagenet": (
        "Epoch: [0][  1/500]\tTime  9.000 ( 9.000)\nEpoch: [0][ 11/500]\tTime  0.250 ( 1.045)\n"
        "Test: [ 11/50]\tTime  0.100 ( 0.100)\tAcc@1  99.00 ( 99.00)\n"
        " *   Acc@1 70.500 Acc@5 90.000\n * Prec@1 69.000\n",
        {"step_time": 0.25, "top1": 69, "best_top1": 70.5},
    ),
    "mlperf": (
        mllog("run_start", 1000)
        + mllog("eval_accuracy", 2000, 0.5)
        + mllog("eval_accuracy", 3001, 0.75)
        + mllog("run_stop", 3501, status="success"),
        {"time_to_train": 2.501, "eval_accuracy": 0.75},
    ),
}


@pytest.mark.parametrize("policy", POLICY_LOGS)
def test_ready_policies(policy):
    output, expected = POLICY_LOGS[policy]
    assert read_all(output, policy.upper()) == pytest.approx(expected)


def test_a_ready_metric_can_be_changed():
    assert read(POLICY_LOGS["keras"][0], None, policy="keras.throughput", skip=0) == 5


def test_an_aborted_mlperf_run_has_no_time_to_train():
    aborted = mllog("run_start", 5000) + mllog("run_stop", 6000, status="aborted")
    assert "nothing in the output" in read_all(aborted, "mlperf")["time_to_train"]
    assert "do not pair" in read_all(POLICY_LOGS["mlperf"][0] + aborted, "mlperf")["time_to_train"]


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ("kears", "did you mean 'keras'"),
        ({"m": {"policy": "mxnet.thruput"}}, "did you mean 'mxnet.throughput'"),
        ({"m": {"pattern": "1", "column": "c"}}, "not both"),
        ({"m": {"pattern": "1", "reduce": "p101"}}, "such as p90"),
        ({"m": {"pattern": "1", "since": "2", "reduce": "max"}}, "mean or sum"),
        ({"m": {"skip": 1}}, "needs a `pattern`"),
    ],
)
def test_bad_metrics_are_refused(metrics, cause):
    with pytest.raises(BadInput, match=cause):
        rules(metrics)


@pytest.mark.slow
def test_a_policy_in_a_run_keeps_the_metrics_that_match(project):
    project.write(command("b", "echo 'Speed: 12.5 samples/sec' >&2", metrics="mxnet"))
    result = project.run(exit_status=1)["b"]
    assert result["metrics"]["throughput"]["value"] == 12.5
    assert "metric 'training_time'" in result["cause"]
