"""Each tool writes its own files here, and then runs as our kind, in the same series."""

import json
import os
from pathlib import Path

import pytest

from tests.kinds.harnesses.sources import google_program
from tests.project import python_of, supplied
from tests.repository import commit_files, git, write_files
from tests.services.programs import call

ASV = """
class Sum:
    params = ([1, 2], [len, "a"])
    number, repeat, rounds, warmup_time = 1, 1, 1, 0
    def setup(self, size, other):
        if size == 2:
            raise NotImplementedError
    def time_sum(self, size, other):
        sum(range(size))
def track_rows(): return 12
track_rows.unit = "rows"
def mem_list(): return [0] * 1000
"""
PYTEST = """
import pytest
@pytest.mark.parametrize("size", [1, 2])
def test_sum(benchmark, size):
    benchmark.pedantic(sum, (range(size),), rounds=3)
"""
# The two tools time these tiny calls a moment apart, beside other tests.
UNJUDGED = {"confirm_budget": 0}


def series(project):
    """For each case and metric: its rows' runs, its series, and what the import said."""
    rows = project.query(
        "SELECT * FROM metrics WHERE suite = 'demo' AND role = 'primary' ORDER BY started"
    )
    found = {}
    for row in rows:
        found.setdefault((json.loads(row["params"])["case"], row["name"]), []).append(row)
    return found


def check_continued(project, count):
    found = series(project)
    assert len(found) == count
    for rows in found.values():
        assert sorted(row["run_id"].startswith("imported") for row in rows) == [False, True]
        assert len({(row["series"], row["unit"], row["hardware"]) for row in rows}) == 1
    return {key: rows[0] for key, rows in found.items()}


@pytest.mark.slow
def test_asv(project):
    settings = {"version": 1, "project": "demo", "repo": ".", "branches": ["main"]}
    settings["environment_type"] = "existing"
    project.write({"name": "theirs", "asv": "benchmarks", "trials": 1}, **UNJUDGED)
    files = {"benchmarks/__init__.py": "", "benchmarks/sums.py": ASV, ".gitignore": "results"}
    commit_files(project.folder, files | {"asv.conf.json": json.dumps(settings)})
    commit = git(project.folder, "rev-parse", "HEAD").strip()
    options = {"cwd": project.folder, "env": os.environ | {"HOME": str(project.root)}}
    for arguments in (["machine", "--yes"], ["run", "--python=same", "--set-commit-hash", commit]):
        call(python_of("harnesses"), "-m", "asv", *arguments, **options)

    # Before the suite is known they wait under the tool's name, and then they move.
    results = project.folder / "results"
    done = project.call("import", results, "--suite", "demo")
    assert done.stdout.startswith("Results imported: 4,")
    assert "not known to have asv" in done.stderr
    project.summary("--no-profile")
    named = sorted(results.rglob("*.json"))
    assert project.call("import", *named, "--suite", "demo").stdout.startswith(
        "Results imported: 4"
    )
    assert project.call("import", results, "--suite", "demo").stdout.startswith(
        "Results imported: 0"
    )

    imported = check_continued(project, 4)
    assert ("sums.Sum.time_sum(1, <built-in function len>)", "step_time") in imported
    rows = imported["sums.track_rows", "value"]
    assert (rows["value"], rows["unit"], rows["commit"]) == (12, "rows", commit)


@pytest.mark.slow
def test_pytest_benchmark(project):
    benchmark = {"name": "tests", "pytest": "tests", "environment": "harnesses", "trials": 1}
    project.write(benchmark, environments=supplied("harnesses"), **UNJUDGED)
    commit_files(project.folder, {"tests/test_sum.py": PYTEST})
    file = project.root / "saved.json"
    # In a worker of xdist's, the plugin would time nothing.
    variables = {name: text for name, text in os.environ.items() if "XDIST" not in name}
    command = (
        python_of("harnesses"),
        "-m",
        "pytest",
        "--benchmark-autosave",
        f"--benchmark-json={file}",
    )
    call(*command, cwd=project.folder, env=variables)

    done = project.call("import", file, project.folder / ".benchmarks", "--suite", project.file)
    assert "They went to tests [harnesses]" in done.stderr
    project.summary("--no-profile")
    row = check_continued(project, 2)["tests/test_sum.py::test_sum[1]", "step_time"]
    assert row["value"] == json.loads(file.read_text())["benchmarks"][0]["stats"]["mean"]
    assert row["commit"] == git(project.folder, "rev-parse", "HEAD").strip()


@pytest.mark.slow
def test_google_benchmark(project):
    program, file = google_program(), project.root / "saved.json"
    flags = ["--benchmark_filter=-Crash", "--benchmark_min_time=0.001s"]
    call(program, *flags, f"--benchmark_out={file}", "--benchmark_context=commit=abc1234")
    keys = {"arguments": flags, "trials": 1}
    project.write({"name": "native", "google_benchmark": str(program), **keys}, **UNJUDGED)
    write_files(project.root, {"suite.yaml": project.file.read_text(), "other.yml": "a: 1"})

    project.call("import", file, "--suite", "demo")
    project.summary(exit_status=1)
    row = check_continued(project, 7)["BM_Copy/20/manual_time", "step_time"]
    assert (row["value"], row["commit"]) == (pytest.approx(0.02), "abc1234")
    causes = project.query("SELECT DISTINCT cause FROM results WHERE status = 'failed'")
    assert causes == [{"cause": "no input file"}]

    Path(file).write_text(file.read_text()[:-200])  # as a crash leaves it
    assert "not JSON" in project.call("import", file, exit_status=2).stderr
