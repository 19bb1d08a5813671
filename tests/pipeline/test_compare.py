import json

import pytest

from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline.bisect import bisect
from benchmark_ops.records import Comparison, Side
from tests.kinds.test_python import commit
from tests.project import command, supplied

SPEED = {"speed": {"pattern": r"speed (\S+)", "better": "higher"}}
TWO = {"old": {"env": {"S": "100"}}, "new": {"env": {"S": "95"}}}


def compare(project, *options, baseline="old", candidate="new", exit_status=0):
    arguments = ["compare", project.file, "--baseline", baseline, "--candidate", candidate]
    done = project.call(*arguments, *(options or ["--json"]), exit_status=exit_status)
    return done.stdout if options else json.loads(done.stdout)["comparisons"]


@pytest.mark.slow
def test_commands_take_turns_in_random_order_and_each_gets_a_verdict(project):
    scripts = {
        "slower": "echo $S >> order; echo speed $S",
        "faster": "echo speed $((10000 / S))",
        "same": "echo speed 5",
        "noisy": "echo >> n; echo speed $((50 + $(wc -l < n) * 7919 % 101))",
        "broken": "test $S = 100 && echo speed 1",
    }
    more = {"metrics": SPEED, "environment": "old", "budget": 0.05}
    project.write(
        *(command(name, script, **more) for name, script in scripts.items()), environments=TWO
    )
    found = {each["benchmark"]: each for each in compare(project, exit_status=3)}
    assert [found[name]["verdict"] for name in ("slower", "faster", "same", "broken")] == [
        *("regression", "improvement", "same", "failed")
    ]
    assert found["noisy"]["high"] - found["noisy"]["low"] > 0.03
    assert [found["slower"][key] for key in ("ratio", "low", "high")] == pytest.approx([0.95] * 3)
    assert found["broken"]["cause"] == "new: exit status 1"
    order = project.lines("order")
    assert all({*order[at : at + 2]} == {"100", "95"} for at in range(0, len(order), 2))
    assert not list(project.store.glob("tables/*"))


@pytest.mark.slow
def test_markdown_keeps_names_as_text(project):
    project.write(command("a|<b>", "echo speed $S", metrics=SPEED), environments=TWO)
    table = compare(project, "--markdown", candidate="old")
    assert r"| same | a\|\<b\> | speed (higher is better) | 100.0 | 100.0 | +0.0%" in table


@pytest.mark.slow
def test_callables_models_and_operators_take_short_turns(project):
    (project.folder / "mine.py").write_text(
        "import os, time\ndef f(): return lambda: time.sleep(1 / int(os.environ['S']) ** 1.2)"
    )
    torch = supplied("pytorch")["pytorch"]
    threads = {"OMP_NUM_THREADS": "1"}
    project.write(
        {"name": "f", "python": "mine.f", "budget": 1},
        {"name": "gemm", "model": "gemm", "params": {"shape": [64, 64]}, "budget": 0.5},
        {"name": "add", "operators": "add", "inputs": [{"lhs": [8], "rhs": [8]}], "budget": 0.1},
        environments={
            "default": torch | {"env": {"S": "100"} | threads},
            "new": torch | {"env": {"S": "50"} | threads},
        },
    )
    found = compare(project, baseline="default", exit_status=3)
    assert [(it["metric"], it["turns"]) for it in found] == [
        (name, "steps") for name in ("step_time", "throughput", "forward_time", "backward_time")
    ]
    assert (found[0]["verdict"], found[0]["ratio"] > 1.3) == ("regression", True)
    assert not project.processes()


@pytest.mark.slow
def test_bisect_names_the_first_bad_commit(project):
    commits = [commit(project.root / "origin", number) for number in (100, 101, 99, 120, 121)]
    environment = {"repositories": {"r": {"url": "../origin"}}, "python_path": ["r/lib"]}
    project.write(
        {"name": "f", "python": "theirs.f", "metrics": {"number": {"better": "lower"}}},
        environments={"default": environment},
    )
    done = project.call("bisect", project.file, "--commits", ",".join(commits), "--json")
    found = json.loads(done.stdout)
    assert (found["last_good"], found["first_bad"]) == (commits[2], commits[3])


def searched(ratios):
    def compare(build, only):
        ratio = ratios[int(build.version)]
        verdict = "failed" if not ratio else "regression" if ratio > 1.01 else "same"
        case = {"id": "c", "benchmark": "b", "environment": "e", "params": {}, "candidate": "c"}
        return [Comparison(**case, metric=ratio and "time", ratio=ratio, verdict=verdict)]

    builds = [Side(environment="e", version=str(at)) for at in range(len(ratios))]
    return [int(build.version) for build in bisect(builds, compare).first_bad]


def test_bisect_passes_a_small_regression_and_goes_round_a_broken_build():
    assert searched([1, 1.02, 1.02, 1.02, 1.5, 1.5]) == [4]
    assert searched([1, 1, None, 1, 1.5]) == [4]
    assert searched([1, 1, None, 1.5, 1.5]) == [2, 3]
    with pytest.raises(StepFailed, match="not shown to be worse"):
        searched([1, 1.5, 1])


@pytest.mark.slow
def test_a_stall_in_every_fifth_step_counts_and_so_does_a_callables_memory(project):
    (project.folder / "work.py").write_text(
        "import itertools, os, time\n"
        "def step():\n"
        "    is_new, calls = os.environ['S'] == '95', itertools.count()\n"
        "    data = b'x' * (is_new * 200 << 20)\n"
        "    return lambda: time.sleep(0.005 + 0.015 * is_new * (next(calls) % 5 == 4)) or data\n"
    )
    project.write({"name": "a", "python": "work.step", "budget": 4}, environments=TWO)
    time, memory = compare(project, exit_status=3)
    assert (time["turns"], time["ratio"]) == ("steps", pytest.approx(1.6, abs=0.15))
    assert (memory["metric"], memory["verdict"]) == ("peak_memory", "regression")


@pytest.mark.slow
def test_a_log_that_chooses_its_own_unit_is_compared_in_one(project):
    script = "if [ $S = 100 ]; then echo took 900 us; else echo took 1.8 ms; fi"
    metrics = {"took": {"pattern": "took (.+)", "amid_text": True}}
    project.write(command("a", script, metrics=metrics), environments=TWO)
    [took] = compare(project, exit_status=3)
    assert (took["ratio"], took["unit"]) == (pytest.approx(2), "ms")
