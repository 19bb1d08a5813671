import shutil

import pytest

from tests.faults.nights import TALLY, Night
from tests.project import Project


@pytest.fixture(scope="session")
def with_history(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("history"))
    Night(project).make_history()
    return project


@pytest.fixture
def night(project, with_history):
    shutil.copytree(with_history.folder, project.folder, dirs_exist_ok=True)
    shutil.copytree(with_history.store, project.store)
    shutil.copy(with_history.root / "level", project.root)
    project.variables["BENCHMARK_OPS_DATA_ROOT"] = str(project.root / "data")
    night = Night(project)
    night.keep("history")
    return night


def pytest_terminal_summary(terminalreporter):
    for fault, count in sorted(TALLY.items()):
        terminalreporter.write_line(f"{count:5}  {fault}")
