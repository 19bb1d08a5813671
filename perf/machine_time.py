"""The headline: a mixed suite at our defaults, against the replaced tools' fixed counts.

Their way is a new interpreter for each model, with 10 warm-up and 100 timed steps; opperf's 25 and
100 calls for each operator input; and three repeats of a command, as in P3's storage study. It runs
our own networks and operators, so that only the way of measuring differs.
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark_ops.records import Options
from benchmark_ops.runtime.machine.hardware import default_threads
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import select
from perf import TOOL, Figure, quietly
from perf._runners import pool_with, runner_of

RUNS = 4
BENCHMARKS = [
    {"name": "resnet18", "model": "resnet18", "params": {"batch_size": 8}},
    {"name": "resnet50", "model": "resnet50", "params": {"batch_size": 4, "mode": "infer"}},
    {
        "name": "operators",
        "operators": ["add", "exp", "sum", "sort", "dot", "softmax", "Convolution"],
    },
    {"name": "sort", "command": "python -c 'sorted(str(n) for n in range(10**6))'"},
    {"name": "hash", "command": "head -c 100M /dev/zero | sha256sum"},
]
MODEL = """
import json, sys, time
from benchmark_ops.worker.stepping import Session
times = Session(json.loads(sys.argv[1])).steps(110)["times"][10:]
print(json.dumps([sum(times) / len(times)]))
"""
OPERATORS = """
import json, sys
from benchmark_ops.worker.operators.timing import Call, Session
framework = Session({"framework": "pytorch", "device": "cpu", "memory": -1})._framework
def mean(repeat):
    repeat(25)
    return framework.seconds(lambda: repeat(100)) / 100
times = []
for params in json.loads(sys.argv[1]):
    call = Call(framework, "pytorch", {"dtype": "float32", **params}, "cpu")
    [inputs] = call.copies
    times.append(mean(lambda count: call.loop([inputs] * count)))
    if call.operator.has_backward:
        backward = framework.backward(lambda: call.once(*inputs), [inputs[n] for n in call.trained])
        mean(lambda count: [backward() and None for _ in range(count)])
print(json.dumps(times))
"""


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import supplied

    environment = supplied("pytorch")["pytorch"]
    data = {"name": "mixed", "environments": {"default": environment}, "benchmarks": BENCHMARKS}
    (file := scratch / "suite.yaml").write_text(json.dumps(data))
    suite, ours, theirs = Suite.model_validate(data), [], []
    for run in range(RUNS):
        ours.append(_ours(file, scratch / f"store-{run}"))
        theirs.append(_fixed_counts(suite, environment["python"], scratch))
    for kind, names in {
        "models": ["resnet18", "resnet50"],
        "operators": ["operators"],
        "commands": ["sort", "hash"],
        "the whole suite": list(suite.benchmarks_by_name),
    }.items():
        (took, error), (rival, rivals_error) = (_cost(runs, names) for runs in (ours, theirs))
        # Repeating a measurement n times divides its error by the root of n, at best.
        at_equal_error = took * error**2 / (rival * rivals_error**2)
        yield Figure(
            kind,
            f"{at_equal_error:.2f} of the time at equal error",
            f"{took:.0f} s and ±{error:.1%}, against {rival:.0f} s and ±{rivals_error:.1%}",
            "0.5" if kind == "the whole suite" else "",
        )


# By benchmark: its seconds, and each of its cases' time.
Measured = dict[str, tuple[float, list[float]]]


def _ours(file: Path, store: Path) -> Measured:
    started = time.perf_counter()
    results = json.loads(quietly(TOOL, "run", file, "--no-profile", "--json", "--store", store))[
        "results"
    ]
    # What is no case's own, such as importing, is shared out by their time.
    stretch = (time.perf_counter() - started) / sum(result["seconds"] for result in results)
    measured: Measured = {}
    for result in results:
        name = next(
            it for it in ("step_time", "forward_time", "wall_time") if it in result["metrics"]
        )
        seconds, values = measured.get(result["benchmark"], (0, []))
        measured[result["benchmark"]] = (
            seconds + stretch * result["seconds"],
            [*values, result["metrics"][name]["value"]],
        )
    return measured


def _fixed_counts(suite: Suite, python: str, scratch: Path) -> Measured:
    variables = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "OMP_NUM_THREADS": str(default_threads()),
        "PATH": f"{Path(python).parent}:{os.environ['PATH']}",
    }
    measured: Measured = {}
    for benchmark in suite.benchmarks:
        cases = select(suite, Options(only=(benchmark.name,)), "suite").cases
        started = time.perf_counter()
        if benchmark.KEY == "command":
            for _ in range(3):
                subprocess.check_output(benchmark.command, shell=True, env=variables)
            values = [(time.perf_counter() - started) / 3]
        else:
            script, given = OPERATORS, [case.params for case in cases]
            if benchmark.KEY == "model":
                pool = pool_with(python, scratch, framework="pytorch")
                script, given = MODEL, runner_of(benchmark, pool, **cases[0].params).job(scratch)
            values = json.loads(
                subprocess.check_output([python, "-c", script, json.dumps(given)], env=variables)
            )
        measured[benchmark.name] = time.perf_counter() - started, values
    return measured


def _cost(runs: list[Measured], names: list[str]) -> tuple[float, float]:
    """The mean seconds, and the rms over benchmarks of their median case's spread between runs."""
    spreads = [
        np.median(np.log([run[name][1] for run in runs]).std(axis=0, ddof=1)) for name in names
    ]
    seconds = np.mean([sum(run[name][0] for name in names) for run in runs])
    return float(seconds), float(np.sqrt(np.mean(np.square(spreads))))
