"""A reference is rebuilt with its own files and definition, or not at all."""

import os
import shutil
import stat
import time
import venv
from datetime import UTC, datetime, timedelta

import pytest

from benchmark_ops.cluster.preflight import start_on_cluster
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.pipeline.execution.pairing import compare_builds
from benchmark_ops.pipeline.execution.pools import pool_for
from benchmark_ops.pipeline.execution.reference_build import NotRebuilt, References, reference_pin
from benchmark_ops.pipeline.execution.runners import runner_for
from benchmark_ops.pipeline.measure import measure
from benchmark_ops.pipeline.plan import plan
from benchmark_ops.pipeline.resolve import resolve
from benchmark_ops.pipeline.start import start
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.records import Options
from benchmark_ops.regressions.causes.builds import BuildChanges
from benchmark_ops.regressions.history import History
from benchmark_ops.runtime.code import borrowing, kept_files
from benchmark_ops.runtime.distributed.hosts import MpiHosts
from benchmark_ops.storage.pruning import prunable
from benchmark_ops.storage.store import open_store
from tests.project import command
from tests.runtime.test_pinned_code import commit, own_cache, printing, write  # noqa: F401

slow = pytest.mark.slow


def night(project, run_id, begin=start):
    run = begin(open_store(str(project.store)), project.file, Options(), run_id)
    resolve(run, "default")
    for shard in range(len(plan(run).shards)):
        measure(run, shard)
    summarize(run)
    return run


def history_of(run):
    return History(run.store, run.suite_name)


def sides(run, reference="old"):
    """Return the `v` of one trial of the reference build, and of one of tonight's."""
    values, case = [], run.plan.cases[0]
    with pool_for(run, 0) as tonight, References(run, history_of(run), tonight) as references:
        for pool, benchmark in references.builds(case, reference):
            with runner_for(run, case, pool, MpiHosts([]), True, benchmark) as runner:
                (outcome,) = runner.trial([case])
            assert not isinstance(outcome.observed, Exception), outcome.observed
            values.append(outcome.observed.samples.values["v"])
    return values


def edited(project, before, after, begin=start):
    write(project.folder, before)
    night(project, "old", begin)
    write(project.folder, after)
    return night(project, "new", begin)


def changed(run, result=None):
    history = history_of(run)
    result = result or history.result(run.id, run.plan.cases[0].id)
    return [difference.name for difference in BuildChanges(history, run).between("old", result)]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@slow
def test_an_edit_is_paired_and_its_files_stay_out_of_the_store(project):
    project.write(printing("sh run.sh"))
    run = edited(project, {"run.sh": "echo v 10 # hunter2"}, {"run.sh": "echo v 14"})
    case = run.plan.cases[0]
    comparison = PairedComparison(case, run.suite.benchmark_of(case), 0)
    with pool_for(run, 0) as pool, References(run, history_of(run), pool) as references:
        builds = references.builds(case, "old")
        assert references.builds(case, "old")[0].pool is builds[0].pool
        list(compare_builds(run, [comparison], builds, MpiHosts([])))
    row = next(row for row in comparison.comparisons("new") if row.metric == "v")
    assert row.ratio == pytest.approx(1.4)
    assert reference_pin(run, history_of(run), case, "old").environment == "default"
    assert not any(b"hunter2" in content for content in contents(project.store).values())
    (kept,) = (project.root / "cache").glob("kept-files-*")
    assert stat.S_IMODE(kept.stat().st_mode) == 0o700


@slow
@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("sh FOLDER/a/v.sh", "a/v.sh"),
        ("cd FOLDER && sh a/v.sh", "a/v.sh"),
        ("sh spelled.sh", "a/v.sh"),
        ("sh ../up.sh", "../up.sh"),
        ("sh big/v.txt", "big/v.txt"),
        ("sh build/bench", "build/bench"),
    ],
)
def test_every_way_to_a_file_leads_to_its_version(project, monkeypatch, script, name):
    monkeypatch.setattr(borrowing, "_MOST_COPIED_FILES", 2)
    project.write(printing(script.replace("FOLDER", str(project.folder))))
    others = {"spelled.sh": f"sh {project.folder}/a/v.sh", "build/CMakeCache.txt": ""}
    write(project.folder, others | {f"big/{number}": "" for number in range(4)})
    run = edited(project, {name: "echo v 10"}, {name: "echo v 14"})
    before = contents(project.folder)
    assert sides(run) == [10, 14]
    assert contents(project.folder) == before


@slow
@pytest.mark.parametrize("found_by", ["python_path", "absolute python_path", "editable install"])
def test_a_python_benchmark_imports_its_own_version(project, found_by):
    environment = {"python_path": ["src"]}
    if found_by == "absolute python_path":
        environment = {"python_path": [str(project.folder / "src")]}
    if found_by == "editable install":
        venv.create(project.root / "env", symlinks=True)
        (packages,) = project.root.glob("env/lib/*/site-packages")
        write(packages, {"mylib.pth": str(project.folder / "src")})
        environment = {"python": str(project.root / "env/bin/python")}
    benchmark = {"name": "b", "python": "bench.f", "trials": 1, "budget": 0.1}
    project.write(benchmark, environments={"default": environment})
    write(project.folder, {"bench.py": "import mylib\ndef f(): return {'v': mylib.N}"})
    old = {"src/mylib/__init__.py": "from .gone import N", "src/mylib/gone.py": "N = 10"}
    write(project.folder, old)
    night(project, "old")
    (project.folder / "src/mylib/gone.py").unlink()
    write(project.folder, {"src/mylib/__init__.py": "N = 14"})
    assert sides(night(project, "new")) == [10, 14]


@slow
@pytest.mark.skipif(not shutil.which("make") or not shutil.which("cc"), reason="needs make and cc")
@pytest.mark.parametrize("edit", ["source", "ignored program", "variable"])
def test_each_side_builds_its_own_program(project, edit):
    def suite(flag):
        environments = {"default": {"env": {"MORE": flag}}}
        project.write(printing("make -s && ./prog"), environments=environments)

    source = '#include <stdio.h>\nint main() { printf("v %d", N + MORE); }'
    rules = "prog: a.o\n\tcc -o prog a.o\na.o: a.c\n\tcc -c -DMORE=$(MORE) a.c"
    write(project.folder, {"Makefile": rules, "a.c": source.replace("N", "10")})
    if edit == "ignored program":
        commit(project.folder, {".gitignore": "prog\n*.o"})
    suite("0")
    night(project, "old")
    if edit == "variable":
        suite("4")
    else:
        write(project.folder, {"a.c": source.replace("N", "14")})
    assert sides(night(project, "new")) == [10, 14]


@slow
def test_the_reference_has_its_own_command_hooks_and_pattern(project):
    old = command("b", "cat out", before="echo w 10 > out", metrics={"v": {"pattern": r"w (\d+)"}})
    project.write(old)
    night(project, "old")
    metrics = {"v": {"pattern": r"v (\d+)"}, "new": {"pattern": r"n (\d+)"}}
    project.write(command("b", "echo v 14 n 1", metrics=metrics))
    (project.folder / "out").unlink()
    run = night(project, "new")
    assert sorted(changed(run)) == ["before", "command", "metrics.v.pattern"]
    assert sides(run) == [10, 14]
    assert not (project.folder / "out").exists()


def test_how_it_is_measured_and_judged_is_no_part_of_the_build(project):
    project.write(printing("echo v 1"))
    night(project, "old")
    settings = {"budget": 5, "timeout": 50, "smallest_change": "9%", "owner": "me", "shell": "bash"}
    metrics = {"v": {"pattern": r"v (\S+)", "max": 9}, "w": {"pattern": r"(\d)"}}
    project.write(command("b", "echo v 1", metrics=metrics, labels={"a": "b"}, **settings))
    run = night(project, "new")
    assert changed(run) == []
    with pytest.raises(NotRebuilt, match="its build was the same"):
        sides(run)

    tonight = history_of(run).result("new", run.plan.cases[0].id)
    for more_cpus, expected in [(0, ["OMP_NUM_THREADS"]), (8, [])]:
        provenance = tonight.provenance
        hardware = provenance.hardware.model_copy(
            update={"cpus": provenance.hardware.cpus + more_cpus}
        )
        variables = provenance.variables | {"OMP_NUM_THREADS": "99"}
        other = provenance.model_copy(update={"hardware": hardware, "variables": variables})
        assert changed(run, tonight.model_copy(update={"provenance": other})) == expected


@slow
def test_a_borrowed_file_and_a_commit_both_go_back(project):
    repository = {"default": {"repositories": {"lib": {"url": str(project.folder)}}}}
    commit(project.folder, {"lib.sh": "N=10"})
    project.write(printing("sh run.sh"), environments=repository)
    write(
        project.folder, {"run.sh": ". ./lib.sh; . ./more.sh; echo v $((N + M))", "more.sh": "M=1"}
    )
    night(project, "old")
    (project.folder / "more.sh").unlink()
    commit(project.folder, {"lib.sh": "N=20", "run.sh": ". ./lib.sh; echo v $((N + 2))"})
    write(project.folder, {"run.sh": "echo v 99"})
    assert sides(night(project, "new")) == [11, 22]


@slow
def test_a_module_that_hides_a_pin_stays_out_of_both_copies(project):
    commit(project.root / "origin", {"mylib.py": "N = 10"})
    repository = {"default": {"repositories": {"lib": {"url": str(project.root / "origin")}}}}
    project.write(printing("python b.py"), environments=repository)
    script = "import mylib; print('v', mylib.N + {})"
    before = {"mylib.py": "N = 90", "b.py": script.format(0)}
    assert sides(edited(project, before, {"b.py": script.format(4)})) == [10, 14]


@slow
def test_an_extension_that_git_ignores_goes_back_too(project):
    project.write(printing("sh run.sh"))
    commit(project.folder, {".gitignore": "*.so", "run.sh": "cat lib/*"})
    run = edited(project, {"lib/a.py": "", "lib/a.so": "v 10"}, {"lib/a.so": "v 14"})
    assert sides(run) == [10, 14]


@slow
def test_a_pod_takes_the_files_from_the_store_even_after_pruning(project):
    project.write(printing("sh run.sh"))
    run = edited(project, {"run.sh": "echo v 10"}, {"run.sh": "echo v 14"}, start_on_cluster)
    for file in list(prunable(run.store, datetime.now(UTC) + timedelta(1), None)):
        run.store.delete(file.key)
    shutil.rmtree(project.root / "cache")
    assert sides(run) == [10, 14]
    shutil.rmtree(project.root / "cache")
    run.store.delete("runs/demo/old/code.tar.gz")
    with pytest.raises(NotRebuilt, match=r"no longer has that run's code\.tar\.gz"):
        sides(run)


@slow
@pytest.mark.parametrize("fault", ["cleared", "damaged"])
def test_a_file_that_cannot_be_had_is_named(project, fault):
    project.write(printing("sh run.sh"))
    run = edited(project, {"run.sh": "echo v 10"}, {"run.sh": "echo v 14"})
    for file in project.root.glob("cache/kept-files-*/demo/*"):
        file.write_text("echo v 12")
        if fault == "cleared":
            file.unlink()
    with pytest.raises(NotRebuilt, match=r"cache lacks run\.sh"):
        sides(run)


@slow
def test_a_secret_stops_pairing_only_in_a_changed_key(project):
    secret = "true https://me:hunter2hunter2@localhost/; "
    project.write(printing(secret + "sh run.sh"))
    run = edited(project, {"run.sh": "echo v 10"}, {"run.sh": "echo v 14"})
    assert sides(run) == [10, 14]
    project.write(printing(secret + "bash run.sh"))
    with pytest.raises(NotRebuilt, match="its command held a secret"):
        sides(night(project, "later"))


def kept_texts(project):
    return sorted(file.read_text() for file in project.root.glob("cache/kept-files-*/demo/*"))


def age(project, days):
    for file in project.root.glob("cache/kept-files-*/demo/*"):
        then = file.stat().st_mtime - days * 24 * 3600
        os.utime(file, (then, then))


def begun(project, text):
    write(project.folder, {"run.sh": text})
    return start(open_store(str(project.store)), project.file, Options())


@slow
def test_unused_files_are_dropped_and_a_reference_stays(project):
    project.write(printing("sh run.sh"))
    write(project.folder, {"run.sh": "echo v 1"})
    night(project, "old")
    begun(project, "echo v 2")
    write(project.folder, {"run.sh": "echo v 3"})
    run = night(project, "new")
    age(project, 20)
    BuildChanges(history_of(run), run).keep_files("old")
    age(project, 20)
    begun(project, "echo v 4")
    assert kept_texts(project) == ["echo v 1", "echo v 4"]


def test_a_pause_drops_nothing_and_the_limits_drop_the_oldest(project, monkeypatch):
    project.write(printing("sh run.sh"))
    begun(project, "1")
    age(project, 100)
    (folder,) = project.root.glob("cache/kept-files-*/demo")
    os.utime(folder, (time.time() - 100 * 24 * 3600,) * 2)
    begun(project, "2")
    assert kept_texts(project) == ["1", "2"]
    monkeypatch.setattr(kept_files, "_MOST_BYTES", 2)
    monkeypatch.setattr(kept_files, "_MOST_BYTES_OF_A_RUN", 1)
    write(project.folder, {"a.csv": "d"})
    age(project, 1)
    begun(project, "3")
    assert kept_texts(project) == ["2", "3"]
