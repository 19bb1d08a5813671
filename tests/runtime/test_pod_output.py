"""Every pod's output reaches the spool that is searched for metrics."""

import io
import multiprocessing
import socket
import sys

import pytest

from benchmark_ops.records import Pin
from benchmark_ops.runtime.distributed.pod_hosts import PodHosts, _obey
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.worker_pool import Parent, WorkerPool
from benchmark_ops.schema.environment import Environment
from benchmark_ops.worker.channel import Channel


def bench_in(folder):
    return WorkerPool(
        "default", Pin(environment="default", python=sys.executable), Environment(), folder
    )


def obey_twice(folder, end):
    leader = Channel(end.detach())
    with bench_in(folder) as pool:
        for _ in range(2):
            while "job" not in (order := leader.receive()):
                pass
            leader.send(_obey(pool, leader, order))


@pytest.mark.slow
def test_a_followers_lines_arrive_whole_even_after_a_failed_trial(tmp_path):
    ours, theirs = socket.socketpair()
    context = multiprocessing.get_context("fork")
    follower = context.Process(target=obey_twice, args=(tmp_path, theirs), daemon=True)
    follower.start()
    theirs.close()
    hosts = PodHosts("127.0.0.1", {1: Channel(ours.detach())})

    def lines_of(command):
        spool, job = io.BytesIO(), {"command": command, "variables": {}, "shell": "sh"}
        with hosts.launch(context, job, 2, 1, 30, spool) as trial:
            trial.finish()
        return spool.getvalue().decode().splitlines()

    with bench_in(tmp_path) as pool, pool.trial_context(Parent(), range(0)) as context:
        with pytest.raises(CaseFailed):
            lines_of("test $RANK = 1 && yes stale; sleep 0.1; false")
        lines = lines_of('yes "µ $RANK" | head -n 50000; printf "end $RANK"')
    follower.join(30)
    assert sorted(lines) == ["end 0", "end 1", *["µ 0"] * 50000, *["µ 1"] * 50000]
