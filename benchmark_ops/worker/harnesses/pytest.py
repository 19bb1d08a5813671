"""Tests with a `benchmark` fixture. pytest collects and runs them, with this as its plugin."""

from __future__ import annotations

import os
import pkgutil
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, Callable

import pytest

from benchmark_ops.worker.channel import Channel, Message
from benchmark_ops.worker.frameworks import Unsupported
from benchmark_ops.worker.harnesses import Failed, Harness, NoSuchCase, Subject
from benchmark_ops.worker.harnesses.pytest_fixture import Fixture
from benchmark_ops.worker.harnesses.visits import serve_visits
from benchmark_ops.worker.python.entering import enter
from benchmark_ops.worker.python.preloading import ImportWatch

_FIXTURES = {"benchmark", "codspeed_benchmark"}
# A project's `addopts` suit its ordinary test runs. Of these, none may hide, slow or save a case.
_OVERRIDDEN_OPTIONS: Message = {
    "benchmark_skip": False,
    "benchmark_autosave": None,
    "benchmark_save": None,
    "benchmark_json": None,
    "benchmark_compare": [],
    "benchmark_compare_fail": None,
    "codspeed": False,
    "cov_source": [],
    "numprocesses": 0,
    "dist": "no",
    "xmlpath": None,
    "usepdb": False,
    "maxfail": 0,
    "reruns": 0,
}
_FLAGS = ("-m", "", "-k", "", "-s", "-q", "--no-header")
_LONGEST_CAUSE = 5  # lines


def serve(job: Message, supervisor: Channel) -> None:
    watch = ImportWatch() if job["first_case"] is None else None
    enter(job)
    os.environ.pop("CODSPEED_ENV", None)
    plugin = _Pytest(supervisor, watch, job["scratch"])
    target = os.path.expandvars(job["given"]["path"])
    if not Path(target.partition("::")[0]).exists():
        raise FileNotFoundError(f"there is no {target}")
    ours = [*_FLAGS, "-o", f"cache_dir={job['scratch']}/cache"]
    plugin.only_file = _file_of(job["first_case"], Path(target))
    status = pytest.main([*ours, *job["given"]["arguments"], target], [plugin])
    if not plugin.has_served:
        raise Failed(f"pytest ended with exit status {int(status)}: {plugin.early_failure}")


def _file_of(case: str | None, target: Path) -> Path | None:
    """Return the file of a folder's that has the case, so that no other need be imported.

    A name is a path from pytest's root folder, which may be another in a private copy.
    """
    named = Path((case or "").partition("::")[0])
    if named.is_file() and named.resolve().is_relative_to(target.resolve()):
        return named.resolve()
    parts = named.parts
    for start in range(len(parts)):
        file = target.joinpath(*parts[start:])
        if file.is_file():
            return file.resolve()
    return None


class _Pytest(Harness):
    only_file: Path | None = None
    has_served = False
    early_failure = "see its log"

    def __init__(self, supervisor: Channel, watch: ImportWatch | None, scratch: str) -> None:
        self._supervisor, self._watch, self._scratch = supervisor, watch, scratch
        self._uncollected: list[Any] = []  # the reports of files that failed or skipped themselves
        self._reports: list[Any] = []  # of the test that is running
        self._fixture: Fixture | None = None

    # What pytest calls.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        early_config.known_args_namespace.cov_source = []  # coverage begins as early as this
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, None]:
        yield from self._keeping_failure()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        yield from self._keeping_failure()

    def _keeping_failure(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            self.early_failure = str(outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        vars(config.option).update(_OVERRIDDEN_OPTIONS, benchmark_storage=self._scratch)
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: Any) -> None:
        self._config = config
        timer = pkgutil.resolve_name(config.getoption("benchmark_timer", "time.perf_counter"))
        self._options = {
            "disable_gc": config.getoption("benchmark_disable_gc", False),
            "timer": None if timer is time.perf_counter else timer,
        }
        for mark in _FIXTURES:
            config.addinivalue_line("markers", f"{mark}: a benchmark's options")
        config.pluginmanager.register(_Fixtures(self._new_fixture))  # last, so that they win

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if not self.only_file or collection_path.name == "__init__.py":
            return None
        is_on_the_way = self.only_file.is_relative_to(collection_path.resolve())
        if is_on_the_way or collection_path.is_dir():  # a private copy's folders are not links
            return None
        return True

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._uncollected.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self._items = {item.nodeid: item for item in session.items}
        if len({item.path for item in session.items}) == 1:
            self._items |= {_place_of(item.nodeid): item for item in session.items}
        self._benchmarks = [item for item in session.items if self._is_benchmark(item)]
        self.has_served = True
        serve_visits(self, self._supervisor, self._watch)
        session.testsfailed = 0  # each has been told
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        """A conftest may define a stand-in for when the plugin is absent, which times nothing."""
        for name in _FIXTURES:
            if not self._fixture and callable(item.funcargs.get(name)):
                item.funcargs[name] = self._new_fixture(item)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    # What a visit calls.

    def cases(self) -> Message:
        broken = [report.nodeid for report in self._uncollected if report.failed]
        cases = [item.nodeid for item in self._benchmarks]
        for report in self._uncollected:
            file = self._config.rootpath / report.fspath
            if report.skipped and file.is_file() and b"benchmark" in file.read_bytes():
                cases.append(report.nodeid)
        return {"cases": cases, "broken": broken, "preload": ["pytest"]}

    def find(self, case: str) -> Message:
        if case in self._items or _place_of(case) in self._items:
            return {}
        _raise_outcome(self._uncollected)
        raise NoSuchCase(f"pytest collects no test {case}")

    def run(self, case: str, work: Callable[[Subject], None]) -> None:
        item = self._items.get(case) or self._items[_place_of(case)]
        self._work, self._reports, self._fixture = work, [], None
        if _FIXTURES.isdisjoint(item.fixturenames):  # so CodSpeed times the whole test
            test = type(item).runtest
            item.runtest = lambda: self._new_fixture(item)(test, item)
        # With its file as what comes next, the fixtures of a wider scope stay set up.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.getparent(pytest.File))
        _raise_outcome(self._reports)
        if self._fixture and self._fixture.error:
            raise self._fixture.error

    def remarks(self) -> Message:
        if not self._fixture:
            return {}
        group = {"group": self._fixture.group} if self._fixture.group else {}
        return group | self._fixture.extra_info

    def _is_benchmark(self, item: Any) -> bool:
        if _FIXTURES.intersection(getattr(item, "fixturenames", ())):
            return True
        has_codspeed = self._config.pluginmanager.has_plugin("codspeed")
        marks = _FIXTURES if has_codspeed else ["codspeed_benchmark"]
        return isinstance(item, pytest.Function) and any(map(item.get_closest_marker, marks))

    def _new_fixture(self, item: Any) -> Fixture:
        mark = item.get_closest_marker("benchmark")
        kind: Any = Fixture
        if theirs := sys.modules.get("pytest_benchmark.fixture"):  # which checks the class
            kind = type("BenchmarkFixture", (Fixture, theirs.BenchmarkFixture), {})
        fixture: Fixture = kind(item, self._options | (mark.kwargs if mark else {}), self._work)
        self._fixture = fixture
        return fixture


class _Fixtures:
    def __init__(self, new_fixture: Callable[[Any], Fixture]) -> None:
        self._new_fixture = new_fixture

    @pytest.fixture
    def benchmark(self, request: Any) -> Fixture:
        return self._new_fixture(request.node)

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: Fixture) -> Fixture:
        return benchmark


def _place_of(node_id: str) -> tuple[str, str]:
    """Return the file's name and the test's. They tell a test under any root folder."""
    path, _, test = node_id.partition("::")
    return Path(path).name, test


def _raise_outcome(reports: list[Any]) -> None:
    for report in reports:
        if report.failed:
            print(report.longreprtext, file=sys.stderr)
            lines = [line[1:] for line in report.longreprtext.splitlines() if line.startswith("E ")]
            cause = " ".join(lines[:_LONGEST_CAUSE]) or report.longreprtext
            raise Failed(cause.strip())
    for report in reports:
        if hasattr(report, "wasxfail") and report.skipped:
            raise Unsupported(f"it is expected to fail: {report.wasxfail}".rstrip(": "))
        if report.skipped:
            raise Unsupported(report.longrepr[-1].removeprefix("Skipped: "))
