import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.worker.harnesses.names import asv_names
from tests.kinds.harnesses.sources import CLOCK, by_case, value_of
from tests.project import supplied
from tests.repository import commit_files, git, write_files

pytestmark = pytest.mark.slow

TIMES = """
import os, time
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark, skip_for_params
from clock import clock, note, spend
timer = clock

class Sort:
    params = ([1, 2], ["a", None])
    def setup(self, size, order):
        if (size, order) == (2, None):
            raise NotImplementedError
        spend(50)
        self.items = [size]
    def teardown(self, size, order):
        spend(70)
    def time_pop(self, size, order):
        spend(self.items.pop() / 1000)

class Once:
    number = repeat = 1
    warmup_time = 0
    calls = 0
    def time_cold(self):
        Once.calls += 1
        spend(9 / Once.calls)

class Cached:
    params = [3, 4]
    def setup_cache(self):
        note("cache")
        open("data.txt", "w").write("5")
        return 2
    def time_read(self, cache, size):
        spend(cache * size * int(open("data.txt").read()))
    def track_items(self, cache, size):
        return cache + size

class BadCache:
    params = [1, 2]
    def setup_cache(self):
        note("bad cache")
        raise KeyError("gone")
    def time_never(self, size):
        pass

@skip_for_params([(1,)])
def time_some(size):
    spend(size)
time_some.params = [1, 2]

@skip_benchmark
def time_hidden(): pass

def time_later(): raise SkipNotImplemented("not yet")
def time_raises(): 1 / 0
def time_exits(): os._exit(3)
def time_hangs(): time.sleep(60)
time_hangs.timeout = 0.3
def time_zafter(): spend(0.25)
"""
OTHERS = """
def timeraw_import():
    return "time.sleep(0.01)", "import time, clock; time.sleep(0.1)"
class Mutates:
    params = [[[3, 1]]]
    def track_a(self, items): return items.pop()
    def track_b(self, items): return items.pop()
def track_accuracy(): return 0.5
def track_widgets(): return 0
track_widgets.unit = "widgets"
def track_nan(): return float("nan")
def track_none(): pass
def mem_list(): return [0] * 100_000
def peakmem_a_large(): b"x" * (200 << 20)
def peakmem_b_small(): pass
"""


def save(project, files):
    write_files(project.folder, {"clock.py": CLOCK, "benchmarks/__init__.py": "", **files})


def test_every_type_and_rule_of_asv(project):
    files = {"times.py": TIMES, "deep/others.py": OTHERS, "deep/__init__.py": ""}
    save(project, {f"benchmarks/{n}": t for n, t in (files | {"bad.py": "import no"}).items()})
    project.write({"name": "theirs", "asv": "benchmarks/", "trials": 1})
    results = by_case(project.summary("--no-profile", exit_status=1))

    times = {
        "Sort.time_pop(1, 'a')": 0.001,
        "Sort.time_pop(1, None)": 0.001,
        "Sort.time_pop(2, 'a')": 0.002,
        "Once.time_cold": 9,
        "Cached.time_read(3)": 30,
        "Cached.time_read(4)": 40,
        "time_some(2)": 2,
        "time_zafter": 0.25,
    }
    for name, seconds in times.items():
        assert value_of(results.pop(f"times.{name}")) == pytest.approx(seconds), name
    assert value_of(results.pop("times.Cached.track_items(3)"), "value") == 5
    assert value_of(results.pop("times.Cached.track_items(4)"), "value") == 6
    assert sorted(project.lines("events.log")) == ["bad cache", "cache"]

    others = {name[12:]: results.pop(name) for name in list(results) if name.startswith("deep.")}
    assert 0.01 <= value_of(others["timeraw_import"]) < 0.1
    assert others["track_accuracy"]["metrics"]["value"]["better"] == "higher"
    assert value_of(others["Mutates.track_b([3, 1])"], "value") == 1
    widgets = others["track_widgets"]["metrics"]["value"]
    assert (widgets["value"], widgets["unit"], widgets["better"]) == (0, "widgets", "lower")
    assert (others["track_nan"]["status"], others["track_none"]["status"]) == ("skipped", "failed")
    assert value_of(others["mem_list"], "object_size") == pytest.approx(800_000, rel=0.01)
    large, small = (value_of(others[f"peakmem_{n}"], "peak_memory") for n in ("a_large", "b_small"))
    assert large - small == pytest.approx(200 << 20, rel=0.05)

    assert {name: (it["status"], it["cause"]) for name, it in results.items()} == {
        "bad": ("failed", "ModuleNotFoundError: No module named 'no'"),
        "times.Sort.time_pop(2, None)": ("skipped", "its setup or its `skip_params` skips it"),
        "times.time_some(1)": ("skipped", "its setup or its `skip_params` skips it"),
        "times.time_later": ("skipped", "not yet"),
        "times.time_raises": ("failed", "ZeroDivisionError: division by zero"),
        "times.time_exits": ("failed", results["times.time_exits"]["cause"]),
        "times.time_hangs": ("timeout", "a trial ran past its timeout of 0.3 s"),
        **{
            f"times.BadCache.time_never({size})": (
                "failed",
                "its setup_cache raised KeyError: 'gone'",
            )
            for size in (1, 2)
        },
    }


MANY = """
import os
def track_process(number): return os.getpid()
track_process.params = list(range(200))
def time_one(): pass
"""


def test_cases_share_a_process_unless_isolated_and_globs_choose_them(project):
    save(project, {"benchmarks/many.py": MANY, "benchmarks/bad.py": "import no"})
    (project.folder / "asv.conf.json").write_text('{\n// "benchmark_dir": "old",\n"version": 1}')

    def planned(*options):
        plan = json.loads(project.call("plan", project.file, "--json", *options).stdout)
        return [case["params"].get("case", case["benchmark"]) for case in plan["cases"]]

    def processes(*options):
        results = project.summary(*options)["results"]
        return len(results), len({value_of(result, "value") for result in results})

    theirs = {"name": "theirs", "asv": ".", "trials": 1}
    project.write(theirs, {"name": "own", "command": "true"})
    assert processes("--only", "many.track_process") == (200, 1)
    assert planned("--only", "theirs/many.time_*", "--only", "own") == ["many.time_one", "own"]
    assert planned("--only", "*time_one") == ["bad", "many.time_one"]
    done = project.call("plan", project.file, "--only", "many.none", exit_status=2)
    assert "--only 'many.none' selects no benchmark and no case" in done.stderr

    project.write(theirs | {"cases": ["many.*(1?)", "many.typo"], "isolated": True})
    assert processes("--only", "many.*(1[12])") == (2, 2)
    [typo] = project.summary("--only", "*typo", exit_status=1)["results"]
    assert "has no benchmark many.typo" in typo["cause"]


@pytest.mark.parametrize(
    ("keys", "exit_status", "cause"),
    [
        ({"asv": "absent"}, 1, "there is no folder absent"),
        ({"asv": "benchmarks"}, 1, "there is no benchmark in benchmarks"),
        ({"asv": "benchmarks", "params": {"size": 1}}, 2, "have params of their own"),
    ],
)
def test_what_cannot_be_listed_says_why(project, keys, exit_status, cause):
    save(project, {})
    project.write({"name": "theirs", **keys})
    done = project.call("run", project.file, exit_status=exit_status)
    assert cause in done.stdout + done.stderr


LIBRARY = """
import clock
def helper():
    sum(range({loops}))
def work():
    helper()
    clock.spend({seconds})
"""
USES_LIBRARY = """
import clock, library
timer = clock.clock
class Suite:
    number = 1
    def setup(self):
        sum(range(3000))
    def time_work(self):
        library.work()
    def time_still(self):
        clock.spend(0.02)
class Skipped:
    def setup(self):
        raise NotImplementedError
    def time_never(self):
        pass
"""


def test_a_night_pairs_by_turns_and_names_the_commit_and_the_function(project):
    repository = {"url": ".", "branch": "main"}
    project.write(
        {"name": "theirs", "asv": "benchmarks", "trials": 1},
        environments={"default": {"repositories": {"own": repository}}},
    )
    save(project, {"benchmarks/uses.py": USES_LIBRARY})
    commit_files(project.folder, {"library.py": LIBRARY.format(loops=1000, seconds=0.02)})
    first = by_case(project.summary())["uses.Suite.time_work"]
    functions = [function["name"] for function in first["profile"]["functions"]]
    assert functions[0] == "library.helper"
    assert not any("setup" in name for name in functions)

    commit_files(project.folder, {"library.py": LIBRARY.format(loops=20_000, seconds=0.04)})
    culprit = git(project.folder, "rev-parse", "HEAD").strip()
    commit_files(project.folder, {"notes.txt": "later"})
    [change] = project.summary(exit_status=3)["changes"]
    assert (change["params"], change["culprit"]) == ({"case": "uses.Suite.time_work"}, culprit)
    assert change["ratio"] == pytest.approx(2)
    assert "library.helper" in json.dumps(change)


def test_a_pull_request_may_add_remove_and_skip_benchmarks_but_not_break_them(project):
    project.write({"name": "theirs", "asv": "benchmarks"})
    save(project, {"benchmarks/uses.py": USES_LIBRARY})
    commit_files(project.folder, {"library.py": LIBRARY.format(loops=1, seconds=0.02)})

    def compared(source, exit_status):
        write_files(project.folder, {"benchmarks/uses.py": source})
        done = project.call(
            "compare", project.file, "--base", "main", "--json", exit_status=exit_status
        )
        return {row["params"]["case"]: row for row in json.loads(done.stdout)["comparisons"]}

    rows = compared(USES_LIBRARY.replace("time_still", "time_new"), 0)
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "uses.Suite.time_work": "same",
        "uses.Suite.time_still": "skipped",
        "uses.Suite.time_new": "skipped",
        "uses.Skipped.time_never": "skipped",
    }
    assert rows["uses.Suite.time_work"]["turns"] == "steps"
    write_files(project.folder, {"benchmarks/new.py": "import no"})
    assert compared(USES_LIBRARY, 1)["new"]["verdict"] == "failed"
    assert compared("import no", 1)["uses.Suite.time_work"]["verdict"] == "failed"


@given(st.lists(st.lists(st.sampled_from(["1", "<f at 0x1>", "<f at 0x2>", "x\n" * 200]))))
def test_each_set_of_params_has_a_short_name_of_its_own(params):
    params = [values[:4] for values in params[:3]]
    names = asv_names("a.time_b", params)
    assert len(set(names)) == len(names)
    assert all(len(name) < 400 and "\n" not in name and "0x" not in name for name in names)


PRODUCT = """
import torch
class Product:
    def setup(self):
        self.a = torch.ones(32, 32)
    def time_product(self):
        self.a @ self.a
    def time_sum(self):
        self.a.sum()
"""


def test_a_frameworks_kernels_are_profiled_in_another_interpreter(project):
    save(project, {"benchmarks/net.py": PRODUCT})
    benchmark = {"name": "theirs", "asv": "benchmarks", "environment": "pytorch", "trials": 1}
    project.write(benchmark, environments=supplied("pytorch"))
    results = by_case(project.summary())
    for name, own, other in (("product", "mm", "sum"), ("sum", "sum", "mm")):
        kernels = results[f"net.Product.time_{name}"]["profile"]["kernels"]
        names = {kernel["name"].removeprefix("aten::") for kernel in kernels}
        assert own in names and names.isdisjoint({other, "ones"})
