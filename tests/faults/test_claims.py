"""Turns on one machine, and between machines."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmark_ops.storage import claims
from benchmark_ops.storage.folder_store import FolderStore

NOBODY = 65534


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "_CLAIM_POLL_SECONDS", 0.002)
    return FolderStore(tmp_path)


def test_machines_that_share_only_a_store_hold_a_claim_one_at_a_time(store, monkeypatch, tmp_path):
    open_lock = claims._open_lock
    monkeypatch.setattr(
        claims, "_open_lock", lambda _: open_lock(tmp_path / str(threading.get_ident()))
    )
    events = []

    def hold(_):
        with claims.claimed(store, "it", "a test"):
            events.append("in")
            time.sleep(0.005)
            events.append("out")

    with ThreadPoolExecutor(3) as machines:
        list(machines.map(hold, range(9)))
    assert events == ["in", "out"] * 9


def test_another_machines_claim_is_taken_over_after_a_wait(store, monkeypatch):
    monkeypatch.setattr(claims, "ABANDONED_SECONDS", 0.1)
    store.create("claims/it/00000001", b"another machine")
    started = time.monotonic()
    with claims.claimed(store, "it", "a test"):
        assert time.monotonic() - started >= 0.1
    assert store.keys("claims")[-1] == "claims/it/00000002.done"


def run_script(store, script):
    head = (
        "import os, pathlib, sys\n"
        "from benchmark_ops.storage import claims, store\n"
        "here = store.FolderStore(pathlib.Path(sys.argv[1]))\n"
    )
    return subprocess.run([sys.executable, "-c", head + script, store.address]).returncode


@pytest.mark.slow
def test_the_claim_of_a_process_that_was_killed_here_is_taken_over_at_once(store):
    script = "with claims.claimed(here, 'it', ''): os.kill(os.getpid(), 9)"
    assert run_script(store, script) == -signal.SIGKILL
    started = time.monotonic()
    with claims.claimed(store, "it", "a test"):
        assert time.monotonic() - started < claims.ABANDONED_SECONDS / 2


@pytest.mark.slow
def test_another_user_waits_for_the_machine_whatever_the_umask_and_tmpdir(store, monkeypatch):
    # Only root can become another user.
    script = f"""
if os.getuid() == 0: os.setuid({NOBODY})
claims._SECONDS_BETWEEN_NOTICES = 0
claims.log.info = lambda *_: os._exit(7)
with claims.locked_on_machine(here, 'it', ''): pass
"""
    monkeypatch.setenv("TMPDIR", store.address)
    umask = os.umask(0o077)
    try:
        with claims.locked_on_machine(store, "it", "a test"):
            assert run_script(store, script) == 7
    finally:
        os.umask(umask)
    assert run_script(store, script) == 0
