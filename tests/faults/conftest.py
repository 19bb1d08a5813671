import pytest

from tests.faults.nights import TALLY, Night


@pytest.fixture
def night(project):
    night = Night(project)
    night.make_history()
    night.keep("history")
    return night


def pytest_terminal_summary(terminalreporter):
    for fault, count in sorted(TALLY.items()):
        terminalreporter.write_line(f"{count:5}  {fault}")
