"""The headline: a mixed suite at our defaults, against the replaced tools' fixed counts.

Their way is a new interpreter for each model, with 10 warm-up and 100 timed steps; opperf's 25 and
100 calls for each operator input; and three repeats of a command, as in P3's storage study. It runs
our own networks and operators, so that only the way of measuring differs.

Ours is one store's nights: a first, four more, RUNS usual ones in turns with theirs, and then one
whose build has changed harmlessly, so that a case is paired unless its history can judge it.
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
from perf import Figure
from perf._nights import run_night
from perf._runners import pool_with, runner_of

RUNS = int(os.environ.get("RUNS", 3))  # at least 2, since the error is the spread between them
EARLIER_NIGHTS = 5
WHOLE = "the whole suite"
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
PARTS = {
    "models": ["resnet18", "resnet50"],
    "operators": ["operators"],
    "commands": ["sort", "hash"],
}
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
        backward = framework.backward(call.once, inputs, call.trained)
        mean(lambda count: [backward() and None for _ in range(count)])
print(json.dumps(times))
"""


# By benchmark: its seconds, and each of its cases' time.
Measured = dict[str, tuple[float, list[float]]]


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import supplied

    environment = supplied("pytorch")["pytorch"]
    data = {"name": "mixed", "environments": {"default": environment}, "benchmarks": BENCHMARKS}
    suite = Suite.model_validate(data)
    file, store = scratch / "suite" / "suite.yaml", scratch / "store"
    file.parent.mkdir()
    file.write_text(json.dumps(data))

    earlier = [_ours(file, store) for _ in range(EARLIER_NIGHTS)]
    ours, theirs = [], []
    for _ in range(RUNS):
        ours.append(_ours(file, store))
        theirs.append(_fixed_counts(suite, environment["python"], scratch))

    everything = list(suite.benchmarks_by_name)
    for part, names in {**PARTS, WHOLE: everything}.items():
        took, rival = _seconds(ours, names), _seconds(theirs, names)
        error, rivals_error = _error(ours, names), _error(theirs, names)
        # Repeating a measurement n times divides its error by the root of n, at best.
        at_equal_error = took * error**2 / (rival * rivals_error**2)
        yield Figure(
            f"a usual night, {part}",
            f"{took / rival:.2f} of the time, and {at_equal_error:.2f} at equal error",
            f"{took:.1f} s and ±{error:.1%}, against {rival:.1f} s and ±{rivals_error:.1%}",
            "0.25" if part == WHOLE else "1 at most",
        )

    environment["env"] = {"BUILD_NUMBER": "2"}
    file.write_text(json.dumps(data))
    changed = _ours(file, store)
    rival = _seconds(theirs, everything)
    for name, night in {"a first night": earlier[0], "a changed build": changed}.items():
        took = _seconds([night], everything)
        yield Figure(
            f"{name}, {WHOLE}",
            f"{took / rival:.2f} of the time",
            f"{took:.0f} s in one run, against {rival:.0f} s",
        )


def _ours(file: Path, store: Path) -> Measured:
    night = run_night(file, store, "--no-profile")
    results = night.summary["results"]
    # What is no case's own, such as importing or confirming, is shared out by their time.
    stretch = night.seconds / sum(result["seconds"] for result in results)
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


def _seconds(runs: list[Measured], names: list[str]) -> float:
    """Return the mean seconds that a run spent on these benchmarks."""
    return float(np.mean([sum(run[name][0] for name in names) for run in runs]))


def _error(runs: list[Measured], names: list[str]) -> float:
    """Return the rms over benchmarks of their median case's spread between runs."""
    spreads = [
        np.median(np.log([run[name][1] for run in runs]).std(axis=0, ddof=1)) for name in names
    ]
    return float(np.sqrt(np.mean(np.square(spreads))))
