import json
import subprocess
import sys

import pytest

from tests.project import command


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--only", "nothing*"], "selects nothing"),
        (["--set", "n"], "KEY=VALUE"),
        (["--run-id", ""], "a run id is"),
        (["--retry-failed"], "needs the --run-id"),
    ],
)
def test_bad_input_exits_2_before_anything_runs(project, options, cause):
    project.write(command("b", "touch ran"))
    done = project.call("run", project.file, *options, exit_status=2)
    assert cause in done.stderr
    assert not done.stdout
    assert not project.store.exists()


@pytest.mark.slow
def test_a_failed_case_is_shown_with_its_cause_and_log(project):
    project.write(command("b", "echo out of disk >&2; exit 4", owner="storage-team"))
    shown = project.call("run", project.file, exit_status=1).stdout
    assert "cause: exit status 4: out of disk" in shown
    assert "owner: storage-team" in shown
    log = shown.split("log: ")[1].split()[0]
    assert "out of disk" in (project.root / log).read_text()


def test_schema(project):
    assert "benchmarks" in json.loads(project.call("schema").stdout)["properties"]


def test_help_imports_nothing_heavy():
    script = "import sys, benchmark_ops.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "pyarrow", "airflow"} & set(modules)
