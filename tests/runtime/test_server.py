import json

import pytest

from tests.project import command
from tests.repository import write_files

pytestmark = pytest.mark.slow

SERVER = """
import http.server, os, sys, time
print(os.environ.get("COST"), file=open("starts.log", "a"), flush=True)
if os.environ.get("ALONE"):
    import fcntl
    fcntl.flock(lock := open("alone.log", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
ready = time.monotonic() + 0.3
held = b"x" * (100 << 20)

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/die":
            print("CUDA out of memory. Tried to allocate")
            os._exit(7)
        self.send_response(200 if time.monotonic() > ready else 503)
        self.end_headers()
        self.wfile.write(f"cost {os.environ.get('COST', 5)}".encode())

print("listening")
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
CLIENT = """
import os, sys, urllib.request
def get(url, path=""):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path).read()
def ask(url):
    return {"cost": int(get(url).split()[1])}
def track_cost():
    return ask(os.environ["url"])["cost"]
if __name__ == "__main__":
    print(get(*sys.argv[1:]).decode())
"""
SERVES = {"command": 'setsid sleep 600 & python server.py "$port"', "ready": "/health"}
COST = {"cost": {"pattern": r"cost (\d+)", "better": "lower"}}


def asking(name, path="/", **more):
    keys = {"server": SERVES, "metrics": COST} | more
    return command(name, f'python client.py "$url" {path}', **keys)


@pytest.fixture(autouse=True)
def files(project):
    write_files(project.folder, {"server.py": SERVER, "client.py": CLIENT, "b/m.py": CLIENT})


def test_any_kind_has_a_server_that_starts_once_and_whose_usage_is_the_cases(project):
    project.write(
        asking("command", trials=3),
        {"name": "python", "python": "client.ask", "server": SERVES, "trials": 2},
        {"name": "asv", "asv": "b", "server": SERVES, "trials": 2},
    )
    results = project.run()
    assert len(project.lines("starts.log")) == 3
    assert not project.processes()
    for name, result in results.items():
        values = {key: metric["value"] for key, metric in result["metrics"].items()}
        assert values[result["deciding"][0]] == 5, name
        assert values["peak_memory"] > 100 << 20 > values.get("client_peak_memory", 0)
        assert values["startup_time"] > 0.3
        assert "listening" in project.artifact(result, "server.txt")


def test_a_server_that_dies_or_is_never_ready_fails_its_case_with_its_log(project):
    project.write(
        asking("dies", "/die"),
        asking("crashes", server={"command": "echo no weights; exit 4"}),
        asking("detaches", server={"command": "sleep 600 &"}),
        asking("loads", server={"command": "echo loading; sleep 600", "timeout": 0.3}),
    )
    results = project.run(exit_status=1)
    assert {name: result["status"] for name, result in results.items()} == {
        "dies": "gpu_out_of_memory",
        "crashes": "failed",
        "detaches": "failed",
        "loads": "timeout",
    }
    assert results["dies"]["cause"].startswith(
        "the server ended while it was measured (exit status 7"
    )
    assert results["crashes"]["cause"].endswith("(exit status 4). Its log ends: no weights")
    assert "must stay in the foreground" in results["detaches"]["cause"]
    assert results["loads"]["cause"].endswith("its port is not open. Its log ends: loading")
    assert not project.processes()


@pytest.mark.parametrize("alone", ["", "yes"])
def test_two_builds_servers_are_paired_even_if_only_one_can_run(project, alone):
    environments = {side: {"env": {"COST": cost, "ALONE": alone}} for side, cost in ("a5", "b6")}
    project.write(asking("cost", environment="a"), environments=environments)
    sides = "--baseline", "a", "--candidate", "b", "--budget", "0.1s", "--json"
    [row, *_] = json.loads(project.call("compare", project.file, *sides, exit_status=3).stdout)[
        "comparisons"
    ]
    assert (row["metric"], row["ratio"]) == ("cost", pytest.approx(1.2))
    assert not project.processes()


def test_a_param_may_not_take_the_ports_name(project):
    project.write(asking("a", params={"port": 80}))
    assert "the tool sets this itself" in project.call("plan", project.file, exit_status=2).stderr
