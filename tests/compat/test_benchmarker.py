import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_ops.compat.benchmarker.flags import Flags, to_suite, visible_devices
from benchmark_ops.compat.benchmarker.old_results import results_in
from benchmark_ops.compat.benchmarker.result_files import write
from benchmark_ops.errors import BadInput
from benchmark_ops.suite.cases import make_case, param_sets
from benchmark_ops.suite.loading import check_suite
from tests.project import python_of

FILE = Path("old.json")


def planned(**flags):
    suite, where, _ = to_suite(Flags(**{"problem": "resnet50", "framework": "pytorch"} | flags))
    (benchmark,) = check_suite(suite, where).benchmarks
    return benchmark, param_sets(benchmark)


def old_file(problem=(), **more):
    return {
        "framework": "pytorch",
        "framework_full": "PyTorch-1.5.0",
        "gpus": [1],
        "batch_size": 8,
        "nb_epoch": 5,
        "time_epoch": 2.0,
        "platform": {"gpus": [{"brand": "Card A"}, {"brand": "Card B"}]},
        "problem": {"name": "resnet50", "cnt_samples": 64, "size": [64, 3, 224, 224]}
        | dict(problem),
    } | more


@pytest.mark.parametrize(
    ("flags", "steps", "params"),
    [
        ({}, 4, {"batch_size": 32, "mode": "train", "backend": "native", "precision": "fp32"}),
        ({"problem_size": "64", "batch_size": "8"}, 8, {"batch_size": 8}),
        ({"problem_size": "(32, 3, 64, 64)"}, 1, {"shape": [3, 64, 64]}),
        ({"framework": "TensorFlow", "sample_shape": "64,48,3"}, 4, {"shape": [3, 64, 48]}),
        ({"gpus": "2,3", "problem_size": "128"}, 2, {"device": "gpu", "processes_per_host": 2}),
        ({"numerics": "fp32", "precision": "high"}, 4, {"precision": "tf32"}),
        ({"numerics": "BF16", "precision": "medium"}, 4, {"precision": "bf16"}),
        ({"numerics": "fp64"}, 4, {"precision": "fp64"}),
        ({"problem": "conv2d", "cnt_filters": 8}, 4, {"filters": 8}),
        (
            {"problem": "gemm", "framework": "torch", "problem_size": "2,3,5"},
            1,
            {"shape": [2, 3], "filters": 5, "mode": "infer", "batch_size": 1},
        ),
    ],
)
def test_flags_become_params(flags, steps, params):
    benchmark, (case,) = planned(**flags)
    assert benchmark.steps == steps
    assert case.items() >= params.items()


def test_sweeps():
    _, cases = planned(batch_size="fast")
    assert [case["batch_size"] for case in cases] == [1, 2, 4, 8, 16, 32, 64, 128, 256]
    assert len(planned(batch_size="slow")[1]) == 40
    benchmark, cases = planned(framework=None, sweep=True, gpus="0")
    assert set(benchmark.environment) == {"pytorch", "tensorflow"}
    assert [(case["device"], case.get("backend")) for case in cases] == [
        ("cpu", "native"),
        ("cpu", "onednn"),
        ("gpu", None),
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"framework": "chainer"}, "use jax, mxnet, pytorch"),
        ({"problem": "cosmoflow"}, "timm:NAME"),
        ({"problem": "batchmatmul"}, "opperf --operators batch_dot"),
        ({"problem": "xception"}, "--framework=tensorflow"),
        ({"problem_size": "33"}, "multiple of the batch"),
        ({"problem_size": "64", "batch_size": "fast"}, "leave it out"),
        ({"backend": "DNNL", "gpus": "0"}, "for CPUs"),
        ({"precision": "INT8"}, "--dtype int8"),
        ({"sample_shape": "5"}, "--sample_shape"),
        ({"problem": "conv2d", "size_kernel": 0}, "--size_kernel"),
    ],
)
def test_refusals_say_what_to_do(flags, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        planned(**flags)


@settings(max_examples=60)
@given(
    st.sampled_from(["problem_size", "sample_shape", "gpus", "batch_size", "backend"]),
    st.text("0123456789,( )-²x", max_size=6),
)
def test_any_text_is_taken_or_refused(flag, text):
    try:
        to_suite(Flags(problem="vgg16", framework="pytorch", **{flag: text}))
    except BadInput as refusal:
        assert re.search("--|problem size", str(refusal))


def test_gpu_ids_count_within_those_allotted():
    assert visible_devices([1, 2], None) == "1,2"
    assert visible_devices([1], "4,6") == "6"
    with pytest.raises(BadInput):
        visible_devices([2], "4,6")


def test_files_of_one_second_are_all_kept(tmp_path):
    document = {
        "path_out": str(tmp_path),
        "path_ext": "training",
        "problem": {"name": "vgg16"},
        "device": "NVIDIA GeForce RTX 2080 Ti",
        "framework": "mxnet",
        "start_time": "24.01.02_03.04.05",
    }
    assert [str(write(document).relative_to(tmp_path)) for _ in range(2)] == [
        f"training/vgg16/RTX_2080_Ti/mxnet_24.01.02_03.04.05{end}.json" for end in ("", "_2")
    ]


def test_an_old_result_is_the_case_that_the_command_runs():
    (old,) = results_in(old_file(power={"joules_total": 0, "joules_GPU": 7.5}), FILE)
    _, (params,) = planned(batch_size="8", gpus="0")
    assert (old.result.id, old.result.version) == (make_case("resnet50", "pytorch", params).id, "1")
    assert old.hardware == "1 × Card B"
    values = {name: metric.value for name, metric in old.result.metrics.items()}
    assert values == {"throughput": 32, "step_time": 0.25, "joules_total": None, "joules_GPU": 7.5}


def test_the_layout_of_2019():
    document = old_file(time=4.0, time_epoch=None, gpus=[])
    document["problem"] = {"name": "vgg16", "shape_x_train": [128, 3, 224, 224]}
    (old,) = results_in(document, FILE)
    assert old.result.metrics["throughput"].value == 32
    assert old.result.params == planned(problem="vgg16", batch_size="8")[1][0]


@pytest.mark.parametrize(
    "document",
    [
        old_file(framework="mxnet"),
        old_file({"precision": "FP16"}),
        old_file(gpus=[0, 1]),
        old_file(path_ext="training"),
        old_file(gpus=[0], platform={"gpus": [{"brand": "New", "compute_capability": 8.0}]}),
    ],
)
def test_other_work_is_another_series(document):
    (old,) = results_in(document, FILE)
    assert old.result.version == "benchmarker"
    assert "not what" in old.result.notes[0]


@pytest.mark.parametrize("time", [0, -1, float("nan"), "fast", True, None])
def test_a_time_that_is_none_is_refused(time):
    with pytest.raises(BadInput, match=r"old\.json.*time"):
        results_in(old_file(time_epoch=time), FILE)


@pytest.mark.slow
def test_the_command_and_its_old_files_share_a_series(project):
    done = project.call(
        "benchmarker",
        *("--framework=torch", "--problem=gemm", "--sample_shape=32,64,16", "--nb_epoch=2"),
        *("--preheat", "--python", python_of("pytorch")),
    )
    (file,) = project.root.glob("logs/FP32/gemm/*/torch_*.json")
    new = json.loads(file.read_text())
    assert new == json.loads(done.stdout)
    assert new["problem"]["flop_estimated"] == pytest.approx(2 * 32 * 64 * 16 * 2)
    assert new["time_total"] == pytest.approx(2 / new["samples_per_second"])
    assert "Already in the history: 1" in project.call("import", "logs").stdout

    old = {"framework": "torch", "problem": {"name": "gemm", "size": [32, 64, 16]}}
    file.write_text(json.dumps(old | {"nb_epoch": 10, "time_total": 5.0}))
    project.call("import", file, "--hardware", "this")
    rows = project.query("SELECT series, value FROM metrics WHERE name = 'throughput'")
    assert {row["value"] for row in rows} == {2.0, new["samples_per_second"]}
    assert len({row["series"] for row in rows}) == 1
    assert "leave it out" in project.call("benchmarker", "--random_seed=1", exit_status=2).stderr
