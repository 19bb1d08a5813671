"""Run ids that come twice, cleared tasks and restarts, in the Airflow that the command starts."""

import os
import signal
import socket
from contextlib import contextmanager

import pytest
import requests

from tests.project import command, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]


class Api:
    def __init__(self, said):
        self.address, self._session = said["Airflow"], requests.Session()
        self._session.trust_env = False
        login = {"username": said["Username"], "password": said["Password"]}
        token = self.call("POST", "/auth/token", login).json()["access_token"]
        self._session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method, path, body=None):
        answer = self._session.request(method, self.address + path, json=body, timeout=60)
        assert answer.ok, answer.text
        return answer

    def trigger(self, dag, run_id, **conf):
        body = {"dag_run_id": run_id, "logical_date": None, "conf": conf}
        self.call("POST", f"/api/v2/dags/{dag}/dagRuns", body)

    def outcome(self, dag, run_id):
        def ended():
            state = self.call("GET", f"/api/v2/dags/{dag}/dagRuns/{run_id}").json()["state"]
            return state if state in ("success", "failed") else None

        return wait_for(ended, 400)

    def clear(self, dag, run_id, task):
        body = {"dag_run_id": run_id, "task_ids": [task], "dry_run": False, "only_failed": False}
        body["include_downstream"] = True
        self.call("POST", f"/api/v2/dags/{dag}/clearTaskInstances", body)

    def log(self, dag, run_id, task, number, index=-1):
        path = f"/api/v2/dags/{dag}/dagRuns/{run_id}/taskInstances/{task}/logs/{number}"
        content = self.call("GET", f"{path}?map_index={index}").json()["content"]
        return [line["event"] for line in content if not line["event"].startswith("::")]


@contextmanager
def airflow_of(project, port):
    server, said = project.spawn("airflow", project.file, "--port", port, "--home", "home"), {}
    try:
        for line in server.stdout:
            if line.startswith("Ctrl-C"):
                break
            key, _, value = line.partition(":")
            said[key] = value.strip()
        yield Api(said)
    finally:
        os.killpg(server.pid, signal.SIGINT)
        server.wait(30)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_clear_and_a_reused_id_say_what_they_did(project, port):
    project.write(command("a", "echo >> ran; test -e ../mended"))
    with airflow_of(project, port) as api:
        api.trigger("demo_compare", "twice")
        assert api.outcome("demo_compare", "twice") == "failed"
        (project.root / "mended").touch()
        api.clear("demo_compare", "twice", "compare")
        assert api.outcome("demo_compare", "twice") == "success"
        assert "failed" not in (project.store / "runs/demo/twice/comparison.md").read_text()
        task = "/api/v2/dags/demo_compare/dagRuns/twice/taskInstances/conclude"
        link = api.call("GET", f"{task}/links").json()["extra_links"]["Results"]
        assert "default again against default" in api.call("GET", link).text

        api.trigger("demo", "twice")
        assert api.outcome("demo", "twice") == "failed"
        assert "already has a run twice of demo" in api.log("demo", "twice", "start", 1)[-1]
        assert project.query("SELECT run_id FROM runs") == []

        (project.root / "mended").unlink()
        api.trigger("demo", "broken")
        assert api.outcome("demo", "broken") == "failed"
        trials = len(project.lines("ran"))
        project.write(command("a", "true"))
        api.clear("demo", "broken", "measure")
        assert api.outcome("demo", "broken") == "failed"
        assert "trigger a new run" in api.log("demo", "broken", "measure", 2, 0)[-1]
        assert len(project.lines("ran")) == trials


def test_a_run_outlasts_two_restarts(project, port):
    project.write(command("a", "echo >> ran; test $(wc -l < ran) -ge 3 || sleep 999"))
    for count in (1, 2):
        with airflow_of(project, port) as api:
            if count == 1:
                api.trigger("demo", "long")
            wait_for(lambda count=count: len(project.lines("ran")) == count, 300)
    with airflow_of(project, port) as api:
        assert api.outcome("demo", "long") == "success"
        task = "/api/v2/dags/demo/dagRuns/long/taskInstances/measure/0"
        assert api.call("GET", task).json()["try_number"] == 3
