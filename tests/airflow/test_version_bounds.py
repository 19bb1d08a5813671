"""The packages whose private API we use are bounded at the versions that the tests run on."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.project import REPOSITORY

PROVIDERS = "apache-airflow-providers"


@pytest.mark.parametrize(
    "name", ["apache-airflow", f"{PROVIDERS}-cncf-kubernetes", f"{PROVIDERS}-standard"]
)
def test_the_extra_ends_at_the_tested_minor_release(name):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extra = map(Requirement, project["optional-dependencies"]["airflow"])
    allowed = {requirement.name: requirement.specifier for requirement in extra}[name]
    constraints = (REPOSITORY / "constraints.txt").read_text()
    tested = Version(re.search(rf"^{name}==(\S+)", constraints, re.MULTILINE)[1])
    assert tested in allowed
    assert f"{tested.major}.{tested.minor + 1}" not in allowed


@pytest.mark.parametrize(
    "file",
    [
        "requirements.txt",
        "benchmark_ops/airflow/templates/requirements.txt",
        "deploy/airflow.Dockerfile",
    ],
)
def test_each_way_to_install_takes_the_extra(file):
    assert re.search(r"^[^#\n]*\[airflow\]", (REPOSITORY / file).read_text(), re.MULTILINE)
