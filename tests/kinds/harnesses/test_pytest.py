import json
import sys

import pytest

from tests.kinds.harnesses.sources import CLOCK, by_case, value_of
from tests.project import supplied
from tests.repository import write_files

pytestmark = pytest.mark.slow

CONFTEST = """
import pytest
from clock import note, spend

@pytest.fixture(scope="session")
def data():
    note("up")
    spend(100)
    yield 3
    note("down")
"""
SPEED = """
import gc, sys, time
import pytest
from clock import clock, spend
pytestmark = pytest.mark.benchmark(timer=clock, group="all")

def work(seconds, answer=None):
    spend(seconds)
    time.sleep(0.001)
    return answer

@pytest.mark.parametrize("size", [1, 2])
def test_sized(benchmark, data, size):
    spend(40)
    benchmark.extra_info.update(rows=size, mode="fast")
    assert benchmark(work, data * size, answer=7) == 7
    assert sys.gettrace() is None

class TestGroup:
    @pytest.mark.benchmark(timer=clock, disable_gc=True)
    def test_decorated(self, benchmark, data):
        @benchmark
        def result():
            work(5 if gc.isenabled() else 4)

def test_pedantic(benchmark, data):
    costs, ended = [1, 3, 50], []
    def setup():
        spend(1000)
        return (costs.pop(),), {"answer": len(costs)}
    ending = lambda *args, **kwargs: ended.append(spend(1000))
    assert benchmark.pedantic(work, setup=setup, teardown=ending, rounds=2, warmup_rounds=1) == 0
    assert len(ended) == 3
"""
FAULTS = """
import pytest
def test_wrong(benchmark):
    assert benchmark(abs, -1) == 2
def test_twice(benchmark):
    benchmark(abs, 1)
    benchmark(abs, 1)
def test_swallowed(benchmark):
    with pytest.raises(ValueError):
        benchmark(int, "x")
def test_unawaited(benchmark):
    async def work(): pass
    benchmark(work)
def test_unused(benchmark): pass
@pytest.mark.skipif(True, reason="too old")
def test_skipped(benchmark): pass
@pytest.mark.xfail(reason="known")
def test_known(benchmark):
    assert benchmark(abs, 1) == 2
def test_no_benchmark():
    assert False
def test_after(benchmark):
    benchmark(abs, 1)
def test_frozen(benchmark, monkeypatch):
    monkeypatch.setattr("time.perf_counter", lambda: 1.0)
    benchmark(abs, 1)
class TestStandIn:
    @pytest.fixture
    def benchmark(self):
        return lambda function: function()
    def test_shadowed(self, benchmark):
        benchmark(int)
"""
TIMES = {
    "tests/test_speed.py::test_sized[1]": 3,
    "tests/test_speed.py::test_sized[2]": 6,
    "tests/test_speed.py::TestGroup::test_decorated": 4,
    "tests/test_speed.py::test_pedantic": 2,
}


def save(project, settings="", **tests):
    files = {f"tests/{name}.py": text for name, text in tests.items()}
    files |= {"clock.py": CLOCK, "tests/conftest.py": CONFTEST, "tests/test_speed.py": SPEED}
    write_files(project.folder, files | {"pytest.ini": f"[pytest]\n{settings}"})


def test_fixtures_params_marks_and_pedantic_work_without_either_plugin(project):
    optional = "import pytest\npytest.importorskip('no')\ndef test_a(benchmark): pass"
    tests = {"test_faults": FAULTS, "test_broken": "import no", "test_optional": optional}
    save(project, "addopts = --strict-markers", **tests)
    project.write({"name": "tests", "pytest": "tests", "trials": 1})
    results = by_case(project.summary("--no-profile", exit_status=1))

    sized = results["tests/test_speed.py::test_sized[2]"]
    assert (sized["labels"], value_of(sized, "rows")) == ({"group": "all", "mode": "fast"}, 2)
    assert {name: value_of(results.pop(name)) for name in TIMES} == pytest.approx(TIMES)
    assert project.lines("events.log") == ["up", "down"]
    expected = {
        "tests/test_broken.py": ("failed", "No module named 'no'"),
        "test_wrong": ("failed", "assert 1 == 2"),
        "test_twice": ("failed", "only once"),
        "test_swallowed": ("failed", "ValueError"),
        "test_unawaited": ("failed", "does no work"),
        "test_unused": ("skipped", "never calls"),
        "test_skipped": ("skipped", "too old"),
        "test_known": ("skipped", "expected to fail: known"),
        "test_after": ("ok", ""),
        "test_frozen": ("ok", ""),
        "test_shadowed": ("ok", ""),
        "tests/test_optional.py": ("skipped", "could not import"),
    }
    results = {name.rpartition("::")[2]: result for name, result in results.items()}
    assert results.keys() == expected.keys()
    for name, (status, cause) in expected.items():
        assert results[name]["status"] == status, name
        assert cause in (results[name]["cause"] or "")


def test_a_projects_own_options_neither_hide_nor_slow_its_benchmarks(project):
    options = '--benchmark-skip --benchmark-autosave --cov=. -n 2 -x -m "not benchmark"'
    whole = "import pytest, time\n@pytest.mark.benchmark\ndef test_whole(): time.sleep(0.05)"
    options += " --benchmark-timer=time.process_time"
    save(project, f"addopts = {options}\nfilterwarnings = error", test_whole=whole)
    benchmark = {"name": "tests", "pytest": "tests", "environment": "harnesses", "trials": 1}
    project.write(benchmark, environments=supplied("harnesses"))
    results = by_case(project.summary())

    assert value_of(results.pop("tests/test_whole.py::test_whole")) < 0.025  # by its timer
    assert {name: value_of(result) for name, result in results.items()} == pytest.approx(TIMES)
    [function, *_] = results["tests/test_speed.py::test_sized[1]"]["profile"]["functions"]
    assert function["name"] == "test_speed.work"
    assert not list(project.folder.glob(".benchmarks")) + list(project.folder.glob(".cov*"))


def test_two_builds_take_turns_inside_the_tests(project):
    save(project)
    environments = {"old": {"python": sys.executable}, "new": {"env": {"SLOWER": "1.5"}}}
    benchmark = {"name": "tests", "pytest": "tests/test_speed.py", "environment": "old"}
    project.write(benchmark | {"cases": ["*sized[1]", "*pedantic"]}, environments=environments)
    sides = "--baseline", "old", "--candidate", "new", "--budget", "0.1s", "--no-profile"
    sides += "--only", "tests/test_speed.py::*"
    done = project.call("compare", project.file, *sides, "--json", exit_status=3)
    rows = json.loads(done.stdout)["comparisons"]
    assert [(row["verdict"], row["turns"]) for row in rows] == [("regression", "steps")] * 2
    assert [row["ratio"] for row in rows] == pytest.approx([1.5, 1.5])
    events = project.lines("events.log")
    assert events.count("up") == events.count("down")


LATER = """
import os, time
from clock import note
def test_later(benchmark, data):
    note("side " + os.environ["SIDE"])
    is_again = open("events.log").read().count("side new") > 1
    calls = iter(range(14 if is_again and os.environ["SIDE"] == "new" else 10**9))
    benchmark(lambda: time.sleep(0.001) or next(calls))
"""


def test_a_failure_amid_the_turns_lets_the_other_side_tear_down(project):
    save(project, test_later=LATER)
    environments = {side: {"env": {"SIDE": side}} for side in ("old", "new")}
    benchmark = {"name": "tests", "pytest": "tests/test_later.py", "environment": "old"}
    project.write(benchmark, environments=environments)
    sides = "--baseline", "old", "--candidate", "new"
    assert "StopIteration" in project.call("compare", project.file, *sides, exit_status=1).stdout
    events = project.lines("events.log")
    assert events.count("up") == events.count("down") == 4


def test_files_of_one_name_are_told_apart(project):
    test = "import clock, pytest\n@pytest.mark.benchmark(timer=clock.clock)\n"
    test += "def test_a(benchmark): benchmark.pedantic(clock.spend, ({},))"
    files = {"test_a": test.format(1), "tests/test_a": test.format(2)}
    save(project, "addopts = --import-mode=importlib", **files)
    project.write({"name": "all", "pytest": "tests", "cases": "*test_a", "trials": 1})
    results = by_case(project.summary("--no-profile"))
    assert {name: value_of(result) for name, result in results.items()} == {
        "tests/test_a.py::test_a": 1,
        "tests/tests/test_a.py::test_a": 2,
    }


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --no-such"}, "--no-such"),
        ({"pytest.ini": "[pytest]\naddopts = absent.py"}, "absent.py"),
        ({"tests/conftest.py": "import no"}, "No module named 'no'"),
    ],
)
def test_a_pytest_that_cannot_start_says_why(project, files, cause):
    save(project)
    write_files(project.folder, files)
    project.write({"name": "tests", "pytest": "tests"})
    assert cause in project.run(exit_status=1)["tests"]["cause"]
