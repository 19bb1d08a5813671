"""A clean install, outside the checkout, with the newest dependencies that it allows."""

import os
import subprocess
import tomllib

import pytest
from uv import find_uv_bin

from tests.project import REPOSITORY
from tests.services.programs import from_conda_forge, installed, pip_install

pytestmark = pytest.mark.slow

# Annotations are evaluated at once there, so a name that is not yet defined would fail.
IMPORT_ALL = """
import importlib, pathlib
for file in pathlib.Path("benchmark_ops").glob("*/**/*.py"):
    if not {"worker", "airflow"} & set(file.parts):
        importlib.import_module(".".join(file.with_suffix("").parts).removesuffix(".__init__"))
print("imported")
"""


def call(folder, *command):
    variables = os.environ | {"BENCHMARK_OPS_STORE": str(folder / "store")}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_a_wheel_works_on_the_newest_python(tmp_path):
    base = installed("python-3.15", lambda folder: from_conda_forge(folder, "python=3.15"))
    call(REPOSITORY, find_uv_bin(), "build", "--wheel", "--out-dir", tmp_path)
    call(tmp_path, find_uv_bin(), "venv", "--python", base / "bin/python", "clean")
    pip_install("--python", tmp_path / "clean/bin/python", *tmp_path.glob("*.whl"))
    tool = tmp_path / "clean/bin/benchmark-ops"
    call(tmp_path, tool, "init", "mine")
    [suite] = tmp_path.glob("mine/**/suite.yaml")
    assert " ok" in call(tmp_path, tool, "run", suite, "--set", "trials=1")
    assert "resnet50" in call(tmp_path, tool, "plan", "smoke")
    assert "wall_time" in call(tmp_path, tool, "query", "SELECT name FROM metrics")
    call(tmp_path, tool, "report")
    assert "function nightView" in (tmp_path / "report.html").read_text()


def test_a_copy_of_the_package_runs_on_cloud_composers_python(tmp_path):
    base = installed("python-3.11", lambda folder: from_conda_forge(folder, "python=3.11"))
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    call(tmp_path, find_uv_bin(), "venv", "--python", base / "bin/python", "composer")
    python = tmp_path / "composer/bin/python"
    call(tmp_path, find_uv_bin(), "pip", "install", "--python", python, *project["dependencies"])
    assert "imported" in call(REPOSITORY, python, "-c", IMPORT_ALL)
