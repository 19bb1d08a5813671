"""`compare` on a true 5% change under bursts of load, beside torch.utils.benchmark."""

import json
import math
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark_ops.kinds.python.benchmark import PythonBenchmark
from benchmark_ops.measurement.paired import PairedTrials
from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.records import Comparison, Listing, Pin
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.environment import Environment
from benchmark_ops.suite.cases import make_case
from perf import Figure, quietly
from perf._runners import runner_of

REPEATS, EQUAL_REPEATS, BUDGET = 12, 50, 6
WORK = """
import os, torch
def products(count=None):
    x, count = torch.rand(128, 128), count or int(os.environ["COUNT"])
    def step():
        for _ in range(count):
            x @ x
    return step
"""
THEIRS = """
import json, sys, torch.utils.benchmark as timing
sys.path.insert(0, sys.argv[1])
from work import products
def median(count, seconds):
    timer = timing.Timer("step()", globals={"step": products(count)}, num_threads=1)
    return timer.blocked_autorange(min_run_time=seconds / 2).median
print(json.dumps([1 / median(40, s) * median(42, s) for s in json.loads(sys.argv[2])]))
"""
# Busy for up to two seconds with arithmetic and memory traffic, and then idle for as long.
BURSTS = """
import random, time, numpy
data = numpy.ones(1 << 22)
while True:
    end = time.time() + random.uniform(0.2, 2)
    while time.time() < end:
        data.sum()
    time.sleep(random.uniform(0.2, 2))
"""


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import python_of

    python = python_of("pytorch")
    (scratch / "work.py").write_text(WORK)
    with _load():
        ours = list(_compare(python, scratch, 42, REPEATS))
        seconds = [comparison.seconds for comparison in ours]
        theirs = json.loads(quietly(python, "-c", THEIRS, scratch, json.dumps(seconds)))
        error, rival = _rms([comparison.ratio for comparison in ours]), _rms(theirs)
        yield Figure(
            "rms error of the ratio",
            f"{error:.2%}, {error / rival:.2f} of the peer's",
            f"torch.utils.benchmark {rival:.2%}; {REPEATS} × {sum(seconds) / REPEATS:.1f} s",
            "0.25",
        )
        verdicts = [it.verdict for it in _compare(python, scratch, 40, EQUAL_REPEATS)]
    yield Figure(
        "equal builds called different",
        f"{verdicts.count('regression') + verdicts.count('improvement')} of {EQUAL_REPEATS}",
        f"{verdicts.count('inconclusive')} inconclusive, under the same load",
        "1 of 50",
    )


def _compare(python: str, folder: Path, count: int, repeats: int) -> Iterator[Comparison]:
    benchmark = PythonBenchmark(name="b", python="work.products", budget=BUDGET / 4)
    case = make_case("b", "e", {})
    pin = Pin(environment="e", python=python, listings={"b": Listing(preload=("torch",))})
    environments = [Environment(env={"COUNT": n, "OMP_NUM_THREADS": 1}) for n in (40, count)]
    with (
        WorkerPool("baseline", pin, environments[0], folder) as old,
        WorkerPool("candidate", pin, environments[1], folder) as new,
    ):
        for _ in range(repeats):
            comparison = PairedComparison(case, benchmark, BUDGET)
            with runner_of(benchmark, old) as baseline, runner_of(benchmark, new) as candidate:
                PairedTrials(benchmark, [baseline, candidate]).run([comparison])
            yield comparison.comparisons("candidate")[0]


@contextmanager
def _load() -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", BURSTS]) for _ in range(4)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _rms(ratios: list[float]) -> float:
    return math.sqrt(sum((ratio / 1.05 - 1) ** 2 for ratio in ratios) / len(ratios))
