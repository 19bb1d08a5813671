import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.kinds.python.keys import windows_in
from benchmark_ops.kinds.python.readings import from_reports
from tests.project import supplied

FUNCTIONS = """
import os, time

def scores(size, scale=1):
    return {"throughput": size * scale, "kind": "t\\udcffy", "wall_time": 5, "shape": (1,),
            "error": {"value": -0.5, "unit": "m", "better": "lower"}}

def sleeper(seconds):
    time.sleep(0.2)
    return lambda: time.sleep(seconds)

def quick(): return lambda: None
def not_finite(): return {"loss": float("nan"), "steps": 3}
def too_low(): return {"top1": {"value": 0.1, "min": 0.5}}
def a_number(): return 3
def raises(): raise ValueError("no good")
def dies(): os._exit(9)
def hangs(): time.sleep(600)
def generates():
    def step():
        yield
    return step
"""
CLASSES = """
import pathlib
import tensorflow as tf

class Perf(tf.test.Benchmark):
    def __init__(self, output_dir=None, root_data_dir=None, size=1, **_):
        self.output_dir, self.root, self.size = output_dir, root_data_dir, size
        self.benchmark_added = lambda: self.report_benchmark(name="benchmark_added", wall_time=3)

    def benchmark_all(self):
        pathlib.Path(self.output_dir, "notes.txt").write_text("kept")
        self.report_benchmark(
            iters=2**40, cpu_time=1.5, wall_time=2.5, throughput=self.size,
            extras={"root": self.root, "zero": 0},
            metrics=[{"name": "top1", "value": 0.0, "min_value": 0, "max_value": 1}])

    def benchmark_twice(self):
        self.report_benchmark(wall_time=1, name="cold")
        self.report_benchmark(wall_time=2, name="warm")
        __import__("shutil").rmtree(self.output_dir)

    def benchmark_wrong(self):
        self.report_benchmark(wall_time=1, metrics=[{"name": "top1", "value": 2, "max_value": 1}])

    def benchmark_silent(self):
        pass

    def helper(self):
        raise AssertionError

class Plain(tf.test.Benchmark):
    def benchmark_a(self):
        self.report_benchmark(wall_time=1)
"""


def python(name, target=None, **more):
    return {"name": name, "python": target or f"mine.{name}", "trials": 1, **more}


def values(result):
    return {name: metric["value"] for name, metric in result["metrics"].items()}


@pytest.mark.slow
def test_a_function_returns_metrics_or_a_callable_and_fails_alone(project):
    (project.folder / "mine.py").write_text(FUNCTIONS)
    project.write(
        python("scores", params={"size": 4, "scale": 2}, metrics={"throughput": {"unit": "x/s"}}),
        python("sleeper", params={"seconds": 0.01}, budget=1),
        python("quick", budget=0.5),
        *map(
            python, ["not_finite", "too_low", "a_number", "raises", "dies", "generates", "absent"]
        ),
        python("hangs", timeout=0.3),
    )
    results = project.run(exit_status=1)
    scores = results["scores"]
    assert values(scores).items() >= {"throughput": 8, "error": -0.5, "wall_time": 5}.items()
    assert scores["labels"] == {"kind": "t?y", "shape": "(1,)"}
    described = {name: (m["unit"], m["better"]) for name, m in scores["metrics"].items()}
    assert described["throughput"] == ("x/s", "higher")
    assert described["error"] == ("m", "lower")
    assert 0.01 <= values(results["sleeper"])["step_time"] < 0.1  # without its set-up
    samples = json.loads(project.artifact(results["quick"], "samples.json"))["trials"][0]
    assert 0 < min(samples["step_times"]) < 2e-6  # one call's time, not a batch's
    assert values(results["not_finite"])["steps"] == 3
    assert results["too_low"]["metrics"]["top1"]["min"] == 0.5
    causes = {name: result["cause"] for name, result in results.items() if result["cause"]}
    assert causes == {
        "not_finite": "metric 'loss': it is nan",
        "too_low": "metric 'top1' is 0.1, below its minimum of 0.5",
        "a_number": "TypeError: it returned the type int, not a dict of metrics, a list of "
        "seconds, a Measurement or a callable",
        "raises": "ValueError: no good",
        "dies": "exit status 9",
        "generates": "TypeError: a call to a generator or a coroutine does no work",
        "absent": "AttributeError: module 'mine' has no attribute 'absent'",
        "hangs": "a trial ran past its timeout of 0.3 s",
    }
    assert not project.processes()


SAMPLES = """
import numpy, torch
from torch.utils.benchmark import Measurement, TaskSpec, Timer

def named():
    waits = {"value": numpy.arange(1, 102), "unit": "ms", "max": 60}
    return {"latency": waits, "loss": [torch.tensor(1.0), 3], "devices": ["a"],
            "one": numpy.array([2.0])}
def signed(): return [-1, 3]
def bare(): return [0.5, 1.5]
def exact(): return Measurement(10, [10.0, 30.0], TaskSpec("pass", "pass"))
def timed(): return {"add": Timer("torch.ones(8) + 1").blocked_autorange(min_run_time=0.01)}
def empty(): return {"latency": []}
def holed(): return [1, float("nan")]
"""


@pytest.mark.slow
def test_samples_give_a_mean_and_percentiles(project):
    (project.folder / "own.py").write_text(SAMPLES)
    names = "named", "bare", "exact", "timed", "empty", "holed", "signed"
    benchmarks = [{"name": name, "python": f"own.{name}", "trials": 1} for name in names]
    benchmarks[0]["metrics"] = {"latency_p99": {"better": "lower"}}
    benchmarks[1]["metrics"] = {"step_time": {"unit": "ms"}}
    project.write(*benchmarks, environments={"default": supplied("pytorch")["pytorch"]})
    results = project.run("--no-profile", exit_status=1)

    def values(name, *metrics):
        return [results[name]["metrics"][metric]["value"] for metric in metrics]

    percentiles = "latency_p50", "latency_p90", "latency_p99"
    assert values("named", "latency", *percentiles, "loss") == [51, 51, 91, 100, 2]
    assert results["named"]["deciding"] == ["latency_p99"]
    assert results["named"]["labels"] == {"devices": "['a']"}
    assert values("bare", "step_time", "step_time_p50") == [1000, 1000]
    assert values("exact", "step_time", "step_time_p50") + values("named", "one") == [2, 2, 2]
    assert "it is -1" in results["signed"]["cause"]
    assert results["bare"]["deciding"] == ["step_time"]
    assert results["timed"]["metrics"]["add_p90"]["unit"] == "s"
    assert results["empty"]["cause"] == "metric 'latency': it has no samples"
    assert results["holed"]["cause"] == "metric 'step_time': a sample is not finite"


@pytest.mark.slow
def test_forked_trials_behave_like_fresh_interpreters(project):
    (project.folder / "draws.py").write_text(
        "import numpy.random\ndef f(): return {'x': numpy.random.rand()}"
    )
    (project.folder / "early.py").write_text(
        "import os, sys\nwas_there = 'numpy' in sys.modules\nos.environ['A'] = '1'\nimport numpy\n"
        "def f(): return {'was_there': was_there}"
    )
    project.write(python("draws", "draws.f", trials=3), python("early", "early:f"))
    results = project.run()
    assert results["draws"]["metrics"]["x"]["low"] < results["draws"]["metrics"]["x"]["high"]
    assert values(results["early"])["was_there"] == 0
    [pin] = project.store.rglob("pins/default/*.json")
    listings = json.loads(pin.read_text())["listings"]
    assert [listings[name]["preload"] for name in ("draws", "early")] == [["numpy"], []]


@pytest.mark.slow
def test_each_method_of_a_class_is_a_case_and_keeps_all_that_it_reports(project):
    (project.folder / "mine.py").write_text(CLASSES)
    in_tensorflow = {"environment": "tensorflow"}
    project.write(
        python("Perf", params={"size": 7}, perfzero={"root_data_dir": "/d"}, **in_tensorflow),
        python("one", "mine.Plain:benchmark_a", **in_tensorflow),
        python("none", "mine.Plain.filter:nothing", **in_tensorflow),
        environments=supplied("tensorflow"),
    )
    results = project.summary(exit_status=1)["results"]
    results = {result["params"].get("method", result["benchmark"]): result for result in results}
    assert {name: result["cause"] for name, result in results.items()} == {
        **dict.fromkeys(["benchmark_added", "benchmark_all", "benchmark_twice", "one"]),
        "benchmark_silent": "benchmark_silent never called report_benchmark",
        "benchmark_wrong": "metric 'top1' is 2, above its maximum of 1",
        "filter:nothing": "LookupError: no method of Plain matches filter:nothing",
    }
    whole = results["benchmark_all"]
    reported = {"iters": 2**40, "cpu_time": 1.5, "wall_time": 2.5, "throughput": 7, "zero": 0}
    assert values(whole).items() >= reported.items()
    assert whole["labels"] == {"root": "/d"}
    [notes] = (project.store / whole["artifacts"]).glob("output/*/notes.txt")
    assert notes.read_text() == "kept"
    assert (
        values(results["benchmark_twice"]).items() >= {"wall_time": 1, "warm/wall_time": 2}.items()
    )
    assert project.query(
        "SELECT min_value, max_value FROM metrics WHERE name = 'top1' AND value = 0"
    ) == [{"min_value": 0, "max_value": 1}]
    [plan] = project.store.rglob("plan.json")
    assert [len(shard["cases"]) for shard in json.loads(plan.read_text())["shards"]] == [1] * 7


@pytest.mark.slow
def test_a_callable_is_profiled_and_each_trial_has_a_seed_of_its_own(project):
    (project.folder / "mine.py").write_text(
        "import torch\ndef product():\n    x = torch.rand(128, 128)\n    return lambda: x @ x\n"
        "def draws(): return {'x': torch.rand(1)}"
    )
    project.write(
        python("product", environment="pytorch", budget=1),
        python("draws", environment="pytorch", trials=2),
        environments=supplied("pytorch"),
    )
    results = project.run()
    assert results["product"]["profile"]["kernels"][0]["name"] == "aten::mm"
    assert results["draws"]["metrics"]["x"]["low"] < results["draws"]["metrics"]["x"]["high"]


def test_plan_lists_methods(project):
    (project.folder / "mine.py").write_text("class A:\n  benchmark_b = benchmark_a = other = print")
    project.write(python("A", matrix={"n": [1]}))
    cases = json.loads(project.call("plan", project.file, "--json").stdout)["cases"]
    assert [case["params"] for case in cases] == [
        {"method": f"benchmark_{x}", "n": 1} for x in "ab"
    ]


def commit(folder, number):
    (folder / "lib").mkdir(parents=True, exist_ok=True)
    (folder / "lib/theirs.py").write_text(f"def f(): return {{'number': {number}}}")
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    for arguments in (["init", "-b", "trunk"], ["add", "."], ["commit", "-m", "m"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.mark.slow
def test_code_comes_from_a_branch_or_a_commit_which_is_recorded(project):
    first, second = commit(project.root / "origin", 1), commit(project.root / "origin", 2)
    wanted = {"head": {}, "old": {"commit": first[:12]}, "lost": {"branch": "absent"}}
    environments = {
        name: {"repositories": {"r": {"url": "../origin", **more}}, "python_path": ["r/lib"]}
        for name, more in wanted.items()
    }
    project.write(python("f", "theirs.f", environment=list(wanted)), environments=environments)
    head, old, lost = project.summary(exit_status=1)["results"]
    assert [values(result)["number"] for result in (head, old)] == [2, 1]
    assert head["provenance"]["commits"] == {
        "r": {"url": "../origin", "branch": "trunk", "hash": second}
    }
    assert old["provenance"]["commits"]["r"]["hash"] == first
    assert "has no branch or tag absent" in lost["cause"]


@pytest.mark.slow
def test_a_failed_upload_loses_nothing_and_only_it_is_tried_again(project):
    (project.folder / "up.py").write_text(
        "import os\n"
        "def good(summary): print(summary['run_id'], file=open('sent', 'a'), flush=True)\n"
        "def flaky(summary): os.stat('sent'), good(summary)"
    )
    project.write({"name": "a", "command": "true", "trials": 1}, uploads=["up.flaky", "up.good"])
    failed = project.call("run", project.file, "--run-id", "r", exit_status=1)
    assert "the upload up.flaky failed: FileNotFoundError" in failed.stderr
    assert list(project.store.glob("tables/runs/demo/*"))
    project.call("run", project.file, "--run-id", "r")
    assert project.lines("sent") == ["r", "r"]


def test_a_name_that_is_reported_twice_keeps_both_values():
    metrics = [{"name": "wall_time", "value": 2}]
    readings = from_reports([{"name": "A.m", "wall_time": 1, "metrics": metrics}], "m")
    assert list(readings.values.values()) == [1, 2]


@given(st.lists(st.integers(0, 50), min_size=1, max_size=6))
def test_profiler_windows_are_taken_only_in_rising_order(times):
    windows = [(times[at], (times[at + 1 :] or [None])[0]) for at in range(0, len(times), 2)]
    text = ", ".join(f"{begin}:{'' if end is None else end}" for begin, end in windows)
    if times == sorted(set(times)):
        assert windows_in(text) == windows
    else:
        with pytest.raises(ValueError, match="must"):
            windows_in(text)


@pytest.mark.slow
def test_a_benchmark_that_skips_itself_is_skipped(project):
    (project.folder / "mine.py").write_text(
        "import unittest\ndef f(): raise unittest.SkipTest('no TPU')\n"
    )
    project.write({"name": "f", "python": "mine.f"})
    result = project.run()["f"]
    assert (result["status"], result["cause"]) == ("skipped", "no TPU")
