"""An Airflow for one person, with its UI, on SQLite and loopback.

`airflow standalone` would do, but its log servers listen on every interface.
"""

import hashlib
import importlib.util
import json
import os
import secrets
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import filelock
import platformdirs
import requests

from benchmark_ops.airflow.deployment import deployment_of
from benchmark_ops.airflow.one_run import airflow_variables
from benchmark_ops.airflow.processes import Components
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.schema.fields import from_home

HOST, USER = "127.0.0.1", "admin"
_SECONDS_TO_START = 300

T = TypeVar("T")


@dataclass(frozen=True)
class Ready:
    address: str
    password: str
    dags: list[str]
    import_errors: list[str]
    home: Path


def default_home(store: str) -> Path:
    """One for each store, since Airflow's runs link to what is in it."""
    name = hashlib.sha256(store.encode()).hexdigest()[:8]
    return platformdirs.user_state_path("benchmark-ops") / f"airflow-{name}"


def serve(
    suites: list[str],
    store: str,
    home: Path,
    port: int,
    is_scheduled: bool,
    announce: Callable[[Ready], None],
) -> None:
    """Until it is interrupted, or one of Airflow's components stops."""
    if not importlib.util.find_spec("airflow"):
        raise BadInput("this needs benchmark-ops to be installed with its `airflow` extra")
    _check_free(port)
    home, address = from_home(home).absolute(), f"http://{HOST}:{port}"
    with _alone_in(home):
        folder, dag_ids = deployment_of(suites, home / "generated")
        password, started = _password(home / "passwords.json"), datetime.now(UTC)
        variables = _variables(home, folder, port, is_scheduled) | {"BENCHMARK_OPS_STORE": store}
        components = Components(variables, home)
        signal.signal(signal.SIGHUP, lambda number, _: sys.exit(128 + number))
        try:
            components.run("db", "migrate")
            components.start("api-server")
            components.start("dag-processor")
            # A task that found no API server would fail, and use up one of its tries.
            _wait(components, started, lambda: _is_serving(address))
            components.start("scheduler", "--skip-serve-logs")
            components.start("triggerer", "--skip-serve-logs")
            found = _wait(components, started, lambda: _parsed(address, password, dag_ids, started))
            announce(Ready(address, password, *found, home))
            while True:
                components.check()
                time.sleep(0.5)
        finally:
            components.stop()


def _wait(components: Components, started: datetime, find: Callable[[], T | None]) -> T:
    while not (found := find()):
        if (datetime.now(UTC) - started).total_seconds() > _SECONDS_TO_START:
            logs = f"{components.logs}/*.log"
            raise StepFailed(f"Airflow found no DAG, or did not start: see {logs}")
        components.check()
        time.sleep(0.5)
    return found


def _is_serving(address: str) -> bool:
    with requests.Session() as session:
        session.trust_env = False
        try:
            return session.get(f"{address}/execution/health", timeout=10).ok
        except requests.RequestException:
            return False


def _check_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise BadInput(f"port {port}: {cause}; choose another with --port") from None


@contextmanager
def _alone_in(home: Path) -> Iterator[None]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(home / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise BadInput(f"another Airflow is using {home}: stop it, or give --home") from None
    with lock:
        yield


def _password(file: Path) -> str:
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(json.dumps({USER: secrets.token_hex(10)}))
    return str(json.loads(file.read_text())[USER])


def _variables(home: Path, folder: Path, port: int, is_scheduled: bool) -> dict[str, str]:
    settings = {
        "API__HOST": HOST,
        "API__PORT": port,
        "API__BASE_URL": f"http://{HOST}:{port}",
        "API__WORKERS": 1,
        "CORE__EXECUTION_API_SERVER_URL": f"http://{HOST}:{port}/execution/",
        "CORE__DAGS_FOLDER": folder / "dags",
        "CORE__PLUGINS_FOLDER": folder / "plugins",
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__PARALLELISM": 4,
        "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
        "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": home / "passwords.json",
        "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db",
        # Unpausing is what lets a triggered run start, so schedules need a switch of their own.
        "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
        "SCHEDULER__USE_JOB_SCHEDULE": is_scheduled,
        # So that a run that was interrupted goes on soon after the next start.
        "SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": 20,
    }
    variables = airflow_variables(home)
    # Tasks call the API server, and a proxy could not reach it.
    direct = ",".join(filter(None, [HOST, variables.get("no_proxy"), variables.get("NO_PROXY")]))
    variables |= {"no_proxy": direct, "NO_PROXY": direct}
    return variables | {f"AIRFLOW__{key}": str(value) for key, value in settings.items()}


def _parsed(
    address: str, password: str, expected: set[str], since: datetime
) -> tuple[list[str], list[str]] | None:
    """The DAGs' ids and the import errors, once Airflow is up and has read its DAG files."""
    with requests.Session() as session:
        session.trust_env = False
        try:
            login = {"username": USER, "password": password}
            token = session.post(f"{address}/auth/token", json=login, timeout=10).json()
            session.headers["Authorization"] = f"Bearer {token['access_token']}"
            dags = session.get(f"{address}/api/v2/dags", timeout=10).json()["dags"]
            errors = session.get(f"{address}/api/v2/importErrors", timeout=10).json()
        except (requests.RequestException, KeyError):
            return None

    def is_new(moment: str | None) -> bool:  # the database also remembers earlier starts
        return bool(moment and datetime.fromisoformat(moment) >= since)

    ids = [dag["dag_id"] for dag in dags if is_new(dag["last_parsed_time"])]
    faults = [
        f"{error['filename']}: {error['stack_trace'].strip().splitlines()[-1]}"
        for error in errors["import_errors"]
        if is_new(error["timestamp"])
    ]
    return (sorted(ids), faults) if faults or (ids and expected <= set(ids)) else None
