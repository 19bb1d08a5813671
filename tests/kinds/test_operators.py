import csv
import json

import pytest

from tests.project import python_of, supplied

pytestmark = pytest.mark.slow

FRAMEWORKS = ["pytorch", "tensorflow", "mxnet", "jax"]


def test_times_rates_and_true_bytes_in_each_framework(project):
    inputs = [{"data": [512, 512]}, {"lhs": [64, 32], "rhs": [32, 16]}]
    benchmark = {
        "name": "ops",
        "operators": ["abs", "dot", "floor", "gamma"],
        "environment": FRAMEWORKS,
        "inputs": inputs,
    }
    environments = supplied(*FRAMEWORKS)
    # Only then does it count its memory, and it turns oneDNN on by itself only with AVX-512.
    environments["tensorflow"]["env"] = {"TF_ENABLE_ONEDNN_OPTS": "1"}
    project.write(benchmark | {"trials": 2}, environments=environments)
    for result in project.summary()["results"]:
        name, metrics = result["params"]["operator"], result["metrics"]
        if name == "gamma" and result["framework"] not in ("mxnet", "jax"):
            assert result["cause"] == f"{result['framework']} has no gamma"
            continue
        forward = metrics["forward_time"]
        assert 0 < forward["low"] + 1e-12 <= forward["value"] <= forward["high"]
        assert metrics["forward_time_p50"]["value"] <= metrics["forward_time_p99"]["value"]
        assert (metrics["backward_time"]["value"] is None) == (name == "floor")
        if name == "dot":
            assert metrics["flops"]["value"] * forward["value"] == pytest.approx(2 * 64 * 32 * 16)
        else:
            assert metrics["bandwidth"]["value"] * forward["value"] == pytest.approx(2 << 20)
            memory = None if result["framework"] == "jax" else pytest.approx(1 << 20, abs=64)
            assert metrics["peak_memory"]["value"] == memory, result["framework"]


def test_a_type_that_an_operator_lacks_is_skipped(project):
    matrix = {"dtype": ["float16", "bfloat16", "float64", "int32"]}
    benchmark = {
        "name": "ops",
        "operators": ["add", "linalg_potrf"],
        "environment": FRAMEWORKS,
        "matrix": matrix,
    }
    project.write(
        benchmark | {"trials": 1, "inputs": [{"lhs": [4], "rhs": [4]}]},
        environments=supplied(*FRAMEWORKS),
    )
    for result in project.summary()["results"]:
        name, dtype = result["params"]["operator"], result["params"]["dtype"]
        if name == "add" or dtype == "float64":
            assert result["status"] == (
                "skipped" if (result["framework"], dtype) == ("mxnet", "bfloat16") else "ok"
            )
        elif dtype == "int32":
            assert result["cause"] == "it is not for integers"


def test_what_would_measure_nothing_or_something_else_is_skipped(project):
    small = [{"data": [2, 3, 4, 4]}, {"lhs": [2, 2, 2], "rhs": [2, 2, 2]}]
    operators = ["cast", "one_hot", "dot", "BatchNorm"]
    benchmark = {"name": "ops", "operators": operators, "environment": FRAMEWORKS, "inputs": small}
    project.write(
        benchmark | {"params": {"dtype": "float16"}, "trials": 1},
        environments=supplied(*FRAMEWORKS),
    )
    assert [result["status"] for result in project.summary()["results"]] == [
        "skipped",
        "skipped",
        "skipped",
        "ok",
    ] * len(FRAMEWORKS)


def test_a_segfault_a_hang_or_too_much_memory_costs_that_case_alone(project):
    faults = "import ctypes, time, torch\ntorch.sin = lambda _: ctypes.string_at(0)\n"
    faults += "torch.cos = lambda _: time.sleep(99)"
    (project.folder / "sitecustomize.py").write_text(faults)
    environment = supplied("pytorch")["pytorch"] | {"env": {"PYTHONPATH": str(project.folder)}}
    inputs = [{"data": [8]}, {"lhs": [10**5, 1], "rhs": [1, 10**5]}, {"A": [2, 3]}]
    operators = ["abs", "sin", "cos", "add", "linalg_det", "exp"]
    project.write(
        {"name": "ops", "operators": operators, "environment": "e", "inputs": inputs, "timeout": 5},
        environments={"e": environment},
    )
    results = project.summary(exit_status=1)["results"]
    assert [result["status"] for result in results] == [
        "ok",
        "failed",
        "timeout",
        "out_of_memory",
        "failed",
        "ok",
    ]
    assert results[1]["cause"].startswith("killed by SIGSEGV")
    assert results[-1]["trials"] >= 3
    assert project.processes() == []


def test_opperfs_flags_and_files(project):
    opperf = [
        "opperf",
        "--python",
        python_of("mxnet"),
        "--operators",
        "abs,floor",
        "--ctx",
        "cpu",
        "-w",
        2,
        "-r",
        6,
    ]
    project.call(*opperf)
    native = json.loads((project.root / "mxnet_operator_benchmarks.json").read_text())
    assert [entry["inputs"] for entry in native["abs"]] == [
        {"data": shape} for shape in ([1024, 1024], [10000, 1], [10000, 100])
    ]
    assert native["abs"][0]["max_storage_mem_alloc_cpu/0"] == pytest.approx(4 << 20, abs=64)
    assert 0.01 < native["abs"][0]["avg_time_backward_abs"] < 1000
    assert "avg_time_backward_floor" not in native["floor"][0]
    assert "already exists" in project.call(*opperf, exit_status=2).stderr

    project.call(*opperf, "-f", "md", "-p", "python", "-o", "out.md")
    lines = (project.root / "out.md").read_text().splitlines()
    table = lines[lines.index("# Benchmark Results") + 1 :]
    assert (
        table[0]
        == "| Operator | Avg Time (ms) | P50 Time (ms) | P90 Time (ms) | P99 Time (ms) | Inputs |"
    )
    assert table[2].endswith("| {'data': (1024, 1024)} |")

    project.call(*opperf, "--ctx", "gpu(63)", "-f", "csv", "-o", "out.csv", exit_status=1)
    assert {
        row["Status"] for row in csv.DictReader((project.root / "out.csv").read_text().splitlines())
    } == {"skipped"}
    assert (
        "did you mean 'abs'"
        in project.call("opperf", "--operators", "abss", "-o", "x", exit_status=2).stderr
    )
