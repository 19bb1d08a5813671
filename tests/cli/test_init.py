"""`init`, and what `airflow` does before it starts anything."""

import importlib.util
import socket
import zipfile

import filelock
import pytest

from benchmark_ops.airflow.deployment import PLUGIN, SUITE, deployment_of, write_deployment
from benchmark_ops.airflow.local_server import serve
from benchmark_ops.errors import BadInput
from benchmark_ops.suite.loading import load_suite
from tests.project import REPOSITORY, command


def test_a_deployment_holds_the_package_and_the_shipped_plugin(tmp_path):
    write_deployment(tmp_path, None)
    assert load_suite(tmp_path / SUITE).name == "benchmarks"
    assert (tmp_path / PLUGIN).read_text() == (REPOSITORY / PLUGIN).read_text()
    requirement = (tmp_path / "requirements.txt").read_text().splitlines()[-1]
    with zipfile.ZipFile(tmp_path / requirement.removesuffix("[airflow]")) as wheel:
        assert "benchmark_ops/airflow/templates/suite.yaml" in wheel.namelist()
    assert deployment_of([str(tmp_path)], tmp_path / "unused")[0] == tmp_path


def test_a_suite_is_copied_with_the_code_that_it_names(project):
    project.write(command("a", "true\n./go.sh"), {"name": "b", "python": "kernels.fast.run"})
    (project.folder / "kernels").mkdir()
    for name in ("go.sh", "kernels/fast.py", "unrelated.py"):
        (project.folder / name).touch(0o755)
    names = write_deployment(project.root / "mine", str(project.file))
    copied = {name.removeprefix("dags/suite/") for name in names if name.startswith("dags/suite/")}
    assert copied == {"suite.yaml", "go.sh", "kernels/fast.py"}
    assert (project.root / "mine/dags/suite/go.sh").stat().st_mode & 0o100


@pytest.mark.parametrize("name", ["requirements.txt", "dags"])
def test_nothing_is_written_if_anything_is_in_the_way(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BadInput, match=name):
        write_deployment(tmp_path, None)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_only_the_suites_named_this_time_get_dags(tmp_path):
    deployment_of(["storage"], tmp_path)
    assert deployment_of(["smoke", "smoke"], tmp_path) == (tmp_path, {"smoke"})
    assert [file.name for file in (tmp_path / "dags").iterdir()] == ["smoke_dags.py"]


def test_airflow_says_why_it_cannot_start(tmp_path, monkeypatch):
    def refused(cause, suite="smoke", port=0):
        with pytest.raises(BadInput, match=cause):
            serve([suite], str(tmp_path / "store"), tmp_path, port, False, print)

    with socket.create_server(("127.0.0.1", 0)) as busy:
        refused("already in use.*--port", port=busy.getsockname()[1])
    with filelock.FileLock(tmp_path / "lock"):
        refused("another Airflow")
    refused("did you mean 'smoke'", suite="smok")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    refused("`airflow` extra")
