import json
from xml.etree import ElementTree

import pytest

from benchmark_ops.records import Comparison
from benchmark_ops.report.junit import as_junit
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
def test_junit_has_a_test_for_each_metric_and_keeps_names_as_text(project):
    scripts = {"<slower>": "echo speed $S", "same": "echo speed 5", "broken": "exit 4"}
    project.write(
        *(command(name, script, metrics=SPEED) for name, script in scripts.items()),
        environments=TWO | {"default": {}},
    )
    compare(project, "--junit", "reports/speed.xml", exit_status=3)
    [suite] = ElementTree.parse(project.root / "reports/speed.xml").getroot()
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert {test.get("name"): test[0].tag for test in suite} == {
        "<slower> speed": "failure",
        "same speed": "system-out",
        "broken": "error",
    }


def test_in_junit_an_inconclusive_comparison_is_no_pass():
    case = {"id": "c", "benchmark": "b", "environment": "e", "params": {}, "candidate": "c"}
    [[test]] = ElementTree.fromstring(
        as_junit([[Comparison(**case, verdict="inconclusive", cause="\x1b[0m\uffff")]])
    )
    assert (test[0].tag, test[0].get("message")) == ("skipped", "inconclusive, \ufffd[0m\ufffd")


@pytest.mark.slow
def test_another_version_of_any_package_can_be_the_candidate(project):
    script = 'python -c \'import six; print("speed", six.__version__.split(".")[1])\''
    project.write(
        command("a", script, metrics=SPEED), environments={"default": {"packages": ["six==1.17.0"]}}
    )
    options = "--json", "--package", "six", "--candidate-version", "1.16.0"
    printed = compare(project, *options, baseline="default", candidate="default", exit_status=3)
    [row] = json.loads(printed)["comparisons"]
    assert (row["baseline_value"], row["candidate_value"]) == (17, 16)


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
