import io
import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmark_ops.compat.aws.flags import Flags, to_suite
from benchmark_ops.compat.aws.imagenet import provide
from benchmark_ops.compat.aws.old_results import results_in
from benchmark_ops.compat.aws.patterns import whole_numbers
from benchmark_ops.compat.aws.result_files import gpu_memory
from benchmark_ops.compat.aws.template import WORKERS
from benchmark_ops.errors import BadInput
from benchmark_ops.kinds.command.logs.metrics import read_metrics
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.records import TelemetrySample
from benchmark_ops.schema.log_metrics import LogMetric
from benchmark_ops.suite.loading import check_suite

TEMPLATE = r"""
[policy]
patterns = ['rate (\d+\.\d+|\d+)', 'steps (\d+)']
metrics = ['speed', 'Step count']
compute_method = ['average', 'last']

[task]
patterns = ['rate (\d+\.\d+|\d+)']
metrics = ['speed']
compute_method = ['average']
command_to_execute = printf 'rate %s\n' 4 # --gpus 16 --epochs 20 --kvstore device --dtype float32
num_gpus = 0
"""
FILE = Path("task_config_template.cfg")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(WORKERS, raising=False)
    FILE.write_text(TEMPLATE)


def benchmark(task="task", **flags):
    suite, where, _ = to_suite(Flags(task, FILE, **flags))
    return check_suite(suite, where).benchmarks[0]


def run(project, command, *more, exit_status=0):
    flags = ["--task-name", "my.task", "--metrics-policy", "policy", "--python", sys.executable]
    return project.call(
        "aws", *flags, "--command-to-execute", command, *more, exit_status=exit_status
    )


@pytest.mark.slow
def test_the_runner_writes_its_files_and_shares_a_series_with_import(project):
    Path("my.task.log").write_text("rate 1000\n")
    names = ["--framework", "mxnet", "--metrics-suffix", "daily.a"]
    run(project, "printf 'rate 1.5e1\\nrate +5\\377\\nsteps 7\\n' # rate 999", *names)
    file = Path("dlbenchmark_result.json")
    found = json.loads(file.read_text())
    assert repr(found["mxnet.my.task.Step count.daily.a"]) == "7"
    assert found["mxnet.my.task.speed.daily.a"] == 10
    assert found["mxnet.my.task.uptime_in_seconds.daily.a"] > 0
    assert 100 < found["mxnet.my.task.cpu_memory_usage.daily.a"] < 200_000
    assert Path("my.task.log").read_text().endswith(f"steps 7\nINFO:root:{found}\n")

    [old] = results_in(found, file)
    [summary] = project.store.glob(f"summaries/{old.suite}/*/*.json")
    [new] = json.loads(summary.read_text())["results"]
    assert new["id"] == old.result.id
    for name in ("speed", "Step count"):
        imported = old.result.metrics[name].model_dump(include={"value", "unit", "better"})
        assert imported.items() <= new["metrics"][name].items()


@pytest.mark.slow
def test_failures_exit_with_1_and_leave_no_stale_numbers(project):
    assert "'Step count'" in run(project, "echo rate 3", exit_status=1).stderr
    found = json.loads(Path("dlbenchmark_result.json").read_text())
    assert found["my.task.speed"] == 3
    assert "my.task.Step count" not in found
    run(project, "echo rate 3 steps 1; exit 4", exit_status=1)
    assert not Path("dlbenchmark_result.json").exists()


@pytest.mark.slow
def test_the_driver_runs_a_task_with_a_percent_sign(project):
    done = project.call("aws", "--task-name", "task", "--python", sys.executable)
    assert "task.speed: 4.0\n" in done.stdout


@pytest.mark.parametrize(
    ("method", "workers", "value"),
    [
        ("average", 2, 4),
        ("last", 2, 3),
        ("total", 0, 12),
        ("total", 2, 6),
        ("average_aggregate", 2, 8),
        ("p50", 0, 3),
        ("P90", 0, 7),
    ],
)
def test_compute_methods(monkeypatch, method, workers, value):
    monkeypatch.setenv(WORKERS, str(workers))
    FILE.write_text(TEMPLATE.replace("['average']", f"['{method}']"))
    readings = read_metrics(io.BytesIO(b"rate 1\nrate 8\nrate 3\n"), benchmark().metrics)
    assert readings.values == {"speed": pytest.approx(value)}


def read(pattern, output):
    rule = LogMetric(pattern=whole_numbers(pattern), amid_text=True)
    readings = read_metrics(io.BytesIO(output.encode()), {"m": rule})
    return (readings.values | readings.missing)["m"]


SPELLINGS = [r"(\d+\.\d+|\d+)", r"(\d+\.\d+)", r"(\d+\.?\d*)", r"([0-9.]+)", r"\d+\.\d+"]


@given(st.floats(-1e30, 1e30), st.sampled_from(SPELLINGS), st.sampled_from(["", " ms"]))
def test_signs_and_exponents_survive_a_pattern_that_forgot_them(value, number, unit):
    assert read(f"loss {number}{unit}", f"loss {value!r} ms") == value


def test_patterns_otherwise_match_what_they_did():
    assert read(r"time: (\d+\.\d+)", "time: 12:30\ntime: 1.5\ntime: inference") == 1.5
    assert read(r"(\d+\.\d+) ms", "step-2.5 ms") == 2.5
    assert read(r"Epoch \d+, (took \S+)", "Epoch 3, took 2.5s") == 2.5
    assert read(r"(loss \d+\.\d+)", "loss 2.5e-1") == 0.25
    assert "'nan'" in read(r"loss (\d+\.\d+)", "loss 1.0\nloss nan")


@pytest.mark.parametrize("pattern", [r"at (\d+\.\d+|\d+) x", r"at \d+\.\d+ x", r"(at [\d.]+ x)"])
def test_a_line_with_commas_is_not_passed_over(pattern):
    assert read(pattern, "at 950.0 x\nat 1,250.0 x") == 1100
    assert "9,5" in read(pattern, "at 950.0 x\nat 9,5 x")


def test_the_driver_rewrites_its_task():
    changed = benchmark(num_gpus=12, epochs=3, kvstore="a;b", dtype="float16")
    assert changed.command.endswith("--gpus 12 --epochs 3 --kvstore 'a;b' --dtype float16")
    assert changed.params == {"epochs": 3, "kvstore": "a;b", "dtype": "float16"}
    assert changed.resources.gpus == 12
    same = benchmark(num_gpus=0, epochs=20, kvstore="device", dtype="float32")
    assert "--gpus" not in same.command
    assert same.params == {}


@pytest.mark.parametrize(("count", "devices"), [(3, "1,0,2"), (2, "0,1")])
def test_a_list_of_gpus_stays_a_list(count, devices):
    FILE.write_text(TEMPLATE.replace("--gpus 16", "--gpus 1,0,2"))
    assert f"--gpus {devices} " in benchmark(num_gpus=count).command


def test_a_template_as_windows_saves_it():
    clean = benchmark()
    text = TEMPLATE.lstrip().replace("[task]", "[Task]").replace("metrics =", "\nMetrics =")
    FILE.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert benchmark() == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[task]", "[tusk]", r"no section \[task\]; did you mean 'tusk'"),
        ("[task]", "[policy]", r"line 7.*already exists"),
        ("['speed']", "['a', 'b']", r"\[task\]: there are 2 metrics, 1 patterns"),
        ("['speed']", "speed", r"\[task\] metrics: should be a list"),
        ("['average']", "['avrage']", "did you mean 'average'"),
        ("['average']", "['average_aggregate']", f"set {WORKERS}"),
        ("rate (", "rate ((", r"\[task\] metric 'speed': bad pattern"),
        ("num_gpus = 0", "num_gpus = two", "num_gpus: should be a whole number"),
        pytest.param("num_gpus", "#" * 2**20, "limit of 1 MiB", id="large"),
    ],
)
def test_bad_templates_are_refused_by_place(old, new, cause):
    FILE.write_text(TEMPLATE.replace(old, new))
    with pytest.raises(BadInput, match=f"{FILE}.*{cause}"):
        benchmark()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"task": "policy"}, "has no command_to_execute"),
        ({"metrics_policy": "policy"}, "needs --command-to-execute"),
        ({"command_to_execute": "true"}, "needs --metrics-policy"),
        ({"command_to_execute": "true", "epochs": 1}, "put it in --command-to-execute"),
        ({"dtype": "float16"}, "no `--dtype float32` to replace"),
        ({"timeout": "soon"}, "--timeout: 'soon' is not a duration"),
    ],
)
def test_flags_that_cannot_apply(flags, cause):
    FILE.write_text(TEMPLATE.replace("--dtype float32", ""))
    with pytest.raises(BadInput, match=cause):
        benchmark(**flags)


def test_imagenet_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BENCHMARK_OPS_DATA_ROOT", str(tmp_path / "root"))
    for split in ("train", "val"):
        Path("source", split, "n01440764").mkdir(parents=True)
        Image.new("RGB", (40, 40)).save(f"source/{split}/n01440764/a.JPEG")
    with pytest.raises(BadInput, match="--data-source"):
        provide("imagenet-480px-q95", None)
    provide("imagenet-480px-q95", "source")
    for name, side in [("train-480px-q95.rec", 480), ("val-256px-q95.rec", 256)]:
        record = Path("data", name).read_bytes()
        assert Image.open(io.BytesIO(record[32:])).size == (side, side)
    provide("imagenet-480px-q95", None)  # they are there now


def test_gpu_memory():
    samples = tuple(
        TelemetrySample(seconds=n, trial=1, values={"gpu0_memory": n << 20, "gpu1_memory": 8 << 20})
        for n in (1, 2, 3)
    )
    assert list(gpu_memory(samples, 2).values()) == [5, 0.5, 8]
    assert gpu_memory((), 2) == {}


def test_old_results():
    for other in ([], {"a": 1}, "uptime_in_seconds", None):
        assert results_in(other, FILE) is None
    [old] = results_in({"t.uptime_in_seconds": 9, "t.v1.0_time": 2, "t.x": float("nan")}, FILE)
    assert (old.result.benchmark, old.result.params) == ("t", {})
    assert {name: metric.value for name, metric in old.result.metrics.items()} == {
        "v1.0_time": 2,
        "x": None,
    }
    for wrong in ({"other.x": 1}, {"t.x": "1"}):
        with pytest.raises(BadInput, match=str(FILE)):
            results_in({"t.uptime_in_seconds": 9, **wrong}, FILE)


def test_only_plain_names_have_a_direction():
    names = ["Images per sec", "val_acc", "total_time", "throughput_x_Request_Median", "heap"]
    assert list(map(direction_of, names)) == ["higher", "higher", "lower", "lower", None]
