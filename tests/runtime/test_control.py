"""The control tells other work from a trial's own."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from benchmark_ops.runtime.machine import control
from benchmark_ops.runtime.machine.control import ControlReader

SPIN = "import time\nwhile time.process_time() < 0.3: pass"
WORKER = (
    f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {SPIN!r}])\nprint()\ninput()"
)


@pytest.mark.slow
def test_a_workers_finished_trials_are_not_counted_as_other_work(monkeypatch):
    # Timed beforehand, so that both readers watch the same span, whatever other tests do in it.
    times = control._workload_times(0)
    monkeypatch.setattr(control, "_workload_times", lambda _: times)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", WORKER], **pipes) as worker:
        started = time.monotonic()
        as_stranger, as_own = ControlReader(psutil.Process().ppid()), ControlReader(worker.pid)
        worker.stdout.readline()
        stranger, own = as_stranger.control(), as_own.control()
        seconds = time.monotonic() - started
        worker.communicate(b"\n")
    assert (stranger.busy_cores - own.busy_cores) * seconds == pytest.approx(0.3, abs=0.15)
    assert stranger.busy_cores + stranger.idle_cores <= len(os.sched_getaffinity(0)) + 0.1
    assert min(own.compute, own.memory) > 0
