"""Operator timing beside torch.utils.benchmark, and beside the opperf that OPPERF names."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from perf import TOOL, Figure, quietly
from perf._nights import Run, run_night

_TURNS = 3
_TURNS_WITH_TORCH = 10  # a shared core can be half as fast for seconds at a time
TIMER = """
import sys, torch, torch.utils.benchmark as timing
size = int(sys.argv[1])
names = {"torch": torch, **{name: torch.rand(size, size) + 0.5 for name in ("data", "lhs", "rhs")}}
for statement in ("torch.exp(data)", "lhs + rhs", "torch.matmul(lhs, rhs)"):
    timer = timing.Timer(statement, globals=names, num_threads=torch.get_num_threads())
    print(timer.blocked_autorange().median)
"""
BROADCAST = """
import json
from benchmark.opperf.nd_operations import binary_operators
print(json.dumps(binary_operators.run_mx_binary_broadcast_operators_benchmarks()))
"""


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import python_of

    for size in (4, 1024):
        yield _beside_torch(scratch, python_of("pytorch"), size)
    if not (source := os.environ.get("OPPERF")):
        yield Figure("beside opperf", "not run", "set OPPERF to a checkout of MXNet 1.9.1")
        return
    mxnet, variables = python_of("mxnet"), os.environ | {"PYTHONPATH": source}

    def theirs() -> tuple[float, dict]:
        started = time.perf_counter()
        done = subprocess.run(
            [mxnet, "-c", BROADCAST], env=variables, cwd=scratch, capture_output=True, check=True
        )
        return time.perf_counter() - started, json.loads(done.stdout.splitlines()[-1])

    store = scratch / "nights"
    turns = [
        (our_opperf(mxnet, scratch, "--operators", "broadcast"), theirs(), _night(mxnet, store))
        for _ in range(_TURNS)
    ]
    ours, rivals, nights = zip(*turns, strict=True)
    (took, spread), (rival, rivals_spread) = map(_time_and_spread, (ours, rivals))
    times = {"`opperf`": took}
    for number, night in enumerate(nights, 1):
        again = night.summary["confirm_seconds"]
        times[f"`run`, night {number}, with {again:.1f} s of measuring again"] = night.seconds
    for name, seconds in times.items():
        yield Figure(
            f"20 broadcast operators through {name}",
            f"{rival / seconds:.1f} × as fast",
            f"{seconds:.1f} s against {rival:.1f} s",
            "4 ×",
        )
    yield Figure(
        "their median spread between runs",
        f"{spread:.1%}",
        f"opperf's {rivals_spread:.1%}",
        "no worse",
    )


def _night(python: str, store: Path) -> Run:
    environments = {"default": {"framework": "mxnet", "python": python}}
    benchmarks = [{"name": "b", "operators": "broadcast"}]
    suite = {"name": "s", "environments": environments, "benchmarks": benchmarks}
    (folder := store.with_name("suite")).mkdir(exist_ok=True)
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return run_night(folder / "suite.yaml", store)


def our_opperf(python: str, scratch: Path, *options: str) -> tuple[float, dict]:
    started, file = time.perf_counter(), scratch / "ours.json"
    file.unlink(missing_ok=True)
    quietly(TOOL, "opperf", "--python", python, "--store", scratch, "-o", file, *options)
    return time.perf_counter() - started, json.loads(file.read_text())


def _time_and_spread(runs: tuple[tuple[float, dict], ...]) -> tuple[float, float]:
    times = np.array(
        [
            [
                value
                for name in sorted(found)
                for entry in found[name]
                for key, value in sorted(entry.items())
                if key.startswith("avg_time_forward")
            ]
            for _, found in runs
        ]
    )
    return np.median([took for took, _ in runs]), np.median(times.std(0, ddof=1) / times.mean(0))


def _beside_torch(scratch: Path, python: str, size: int) -> Figure:
    shape, suite = [size, size], scratch / "suite.yaml"
    benchmark = {
        "name": "b",
        "operators": ["exp", "add", "dot"],
        "inputs": [{"data": shape}, {"lhs": shape, "rhs": shape}],
    }
    environments = {"default": {"framework": "pytorch", "python": python}}
    suite.write_text(
        json.dumps({"name": "s", "environments": environments, "benchmarks": [benchmark]})
    )
    ours, theirs = [], []
    for _ in range(_TURNS_WITH_TORCH):
        results = json.loads(quietly(TOOL, "run", suite, "--store", scratch, "--json"))["results"]
        ours.append([result["metrics"]["forward_time"]["value"] for result in results])
        theirs.append(np.array(quietly(python, "-c", TIMER, size).split(), float))
    ratios = np.median(ours, 0) / np.median(theirs, 0)
    spreads = np.max(theirs, 0) / np.min(theirs, 0)
    return Figure(
        f"exp, add and dot at {size}×{size}",
        ", ".join(f"{ratio:.2f}" for ratio in ratios),
        "of torch.utils.benchmark's median, whose slowest turn is "
        + ", ".join(f"{spread:.2f}" for spread in spreads)
        + " of its quickest",
        "1 within the noise",
    )
