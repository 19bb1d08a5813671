"""Real pairs of trials."""

import os
import sys

import pytest

from benchmark_ops.kinds.command.benchmark import CommandBenchmark
from benchmark_ops.kinds.python.benchmark import PythonBenchmark
from benchmark_ops.measurement.night_comparison import NightComparison
from benchmark_ops.measurement.paired import PairedTrials
from benchmark_ops.runtime.processes.own_time import OwnTime
from benchmark_ops.runtime.stepping import span_of
from benchmark_ops.suite.cases import make_case
from perf._runners import pool_with, runner_of

STALLS = """
import itertools, os, time
def f():
    with open(f"parents-{os.environ['NEW']}", "a") as file:
        print(os.getppid(), file=file)
    calls, stall = itertools.count(), 0.02 * int(os.environ["NEW"])
    return lambda: time.sleep(0.002 + stall * (next(calls) % 10 == 9))
"""
SPINS = """
import os, threading, time
def spin():
    while time.thread_time() < 0.03:
        pass
def f():
    thread = threading.Thread(target=spin)
    thread.start()
    thread.join()
    time.sleep(0.06 * int(os.environ["NEW"]))
    return {}
"""


def night(folder, benchmark, metric):
    comparison = NightComparison(make_case("b", "e", {}), benchmark, 6, [metric])
    with (
        pool_with(sys.executable, folder, env={"NEW": 0}) as old,
        pool_with(sys.executable, folder, env={"NEW": 1}) as new,
        runner_of(benchmark, old) as baseline,
        runner_of(benchmark, new) as candidate,
    ):
        PairedTrials(benchmark, [baseline, candidate]).run([comparison])
    [row] = comparison.comparisons("new")
    return row


@pytest.mark.slow
def test_stalls_are_proved_with_a_parent_for_each_pair(tmp_path):
    (tmp_path / "mine.py").write_text(STALLS)
    row = night(tmp_path, PythonBenchmark(name="b", python="mine.f"), "step_time")
    assert (row.verdict, row.turns) == ("regression", "steps")
    assert row.ratio == pytest.approx(2, abs=0.35)
    parents = (tmp_path / "parents-1").read_text().split()[-len(row.pairs) :]
    assert len(set(parents)) == len(row.pairs)


@pytest.mark.slow
@pytest.mark.parametrize(
    "timed",
    [
        CommandBenchmark(name="b", command="sleep 0.03; sleep 0.0$((NEW * 6))"),
        PythonBenchmark(name="b", python="mine.f"),
    ],
    ids=["command", "function"],
)
def test_a_new_sleep_is_a_regression_of_a_whole_trial(tmp_path, timed):
    (tmp_path / "mine.py").write_text(SPINS)
    row = night(tmp_path, timed, "wall_time")
    assert (row.verdict, row.turns) == ("regression", "trials")
    assert row.candidate_value - row.baseline_value == pytest.approx(0.06, abs=0.02)


@pytest.mark.parametrize(
    ("cores", "cpu_time", "share"),
    [
        ([1] * 100, 0.5, 0.5),  # it had half of a core
        ([2] * 100, 1, 0.5),
        ([2] * 100, 2, 1),
        ([1] * 100, 1, 1),  # it has lost its second thread
        ([0] * 50 + [1] * 50, 0.25, 0.75),
    ],
)
def test_own_time_is_sleep_and_cpu_time_over_parallelism(monkeypatch, cores, cpu_time, share):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        thread_time = monotonic

    clock = Clock()
    monkeypatch.setattr("benchmark_ops.runtime.processes.own_time.time", clock)
    own_time = OwnTime(os.getpid())
    monkeypatch.setattr(own_time, "_usable_cores", iter(cores).__next__)
    for _ in cores:
        clock.now += 0.01
        own_time.sample()
    assert own_time.share(cpu_time, 1) == pytest.approx(share, abs=0.01)


def test_a_span_is_short_only_if_that_holds_enough_steps():
    span = span_of(30, may_be_short=True)
    assert [span.seconds(step) for step in (0.001, 0.01, 0.5)] == pytest.approx([0.1, 0.3, 1])
    assert span_of(30, may_be_short=False).seconds(0.001) == 1
    assert span_of(0.5, may_be_short=True).seconds(0.001) == 0.05
