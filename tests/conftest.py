import http.server
import json
import os
import shutil
import threading
from pathlib import Path

import hypothesis
import pytest

from tests.project import Project

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("BENCHMARK_OPS_", "AIRFLOW"))]:
    del os.environ[name]
# Shared by the tests, so that each framework is installed once.
os.environ["BENCHMARK_OPS_CACHE"] = str(Path(__file__).parents[1] / ".tests_cache")
# Two tests run at once, and threads that spin would take each other's cores.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
# Cloud clients must never look beyond this machine, whichever test makes one.
os.environ["NO_GCE_CHECK"] = os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["STORAGE_EMULATOR_HOST"] = os.environ["BIGQUERY_EMULATOR_HOST"] = "http://127.0.0.1:1"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.end_processes()


@pytest.fixture
def inbox(project):
    class Inbox(http.server.BaseHTTPRequestHandler):
        is_up, messages = True, []

        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.messages += [message] if self.is_up else []
            self.send_response(200 if self.is_up else 500)
            self.end_headers()

    server = http.server.HTTPServer(("127.0.0.1", 0), Inbox)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    project.variables["BENCHMARK_OPS_NOTIFY"] = f"json://127.0.0.1:{server.server_port}/hush-hook"
    yield Inbox
    server.shutdown()


@pytest.fixture(scope="session")
def google(tmp_path_factory):
    from tests.services.google import start_google

    with start_google(tmp_path_factory.mktemp("google")) as google:
        os.environ.update(google.variables)
        yield google


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page's tests need `chromium` on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test may skip on a user's machine, but CI has everything."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
