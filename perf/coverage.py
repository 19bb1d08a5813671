"""How often the 95% interval holds the truth.

The simulation is of a suite that sets `tolerance`. The real runs are NIGHTS whole commands in one
store, at the defaults, of benchmarks that never change; their truth is the mean of all the runs.
"""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmark_ops.kinds.model.benchmark import ModelBenchmark
from benchmark_ops.records import MetricSpec
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.stats.intervals import is_tight, mean_interval
from perf import Figure
from perf._nights import FIRST_COVERED_NIGHT, half_width, intervals_held, run_night
from perf._runners import pool_with, runner_of

# Each has mean 0 and deviation 1.
NOISES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda random, n: random.normal(size=n),
    "gamma, skew 1": lambda random, n: (random.gamma(4, size=n) - 4) / 2,
    "log-normal, skew 1.75": lambda random, n: (random.lognormal(0, 0.5, n) - 1.13315) / 0.60390,
    "exponential, skew 2": lambda random, n: random.exponential(size=n) - 1,
}
SPREADS = (0.005, 0.02, 0.05, 0.1)
BUDGET_TRIALS = 60
NIGHTS = int(os.environ.get("NIGHTS", 40))
FORKED_TRIALS = 30
MODEL_PARAMS = {"mode": "infer", "batch_size": 1, "shape": [3, 64, 64]}
BENCHMARKS = [
    {"name": "callable", "python": "sums.squares"},
    {"name": "command", "command": "python -c 'sum(range(2_000_000))'"},
    {"name": "model", "model": "resnet50", "environment": "pytorch", "params": MODEL_PARAMS},
]
CALLABLE = """
def squares():
    return lambda: sum(number * number for number in range(20_000))
"""


def simulated_coverage(noise: str, spread: float, runs: int) -> float:
    random = np.random.default_rng(0)
    draws = ((1 + spread * NOISES[noise](random, BUDGET_TRIALS)).tolist() for _ in range(runs))
    return float(np.mean([_covers(draw, "lower", 1) for draw in draws]))


def _covers(values: list[float], better, truth: float) -> bool:
    spec = MetricSpec(better=better)
    stops = (n for n in range(1, len(values)) if is_tight(values[:n], spec, 0.02))
    _, low, high = mean_interval(values[: next(stops, len(values))], better)
    return low <= truth <= high


def figures(scratch: Path) -> Iterator[Figure]:
    for noise in NOISES:
        shares = ", ".join(f"{simulated_coverage(noise, spread, 5000):.1%}" for spread in SPREADS)
        spreads = ", ".join(f"{spread:.1%}" for spread in SPREADS)
        yield Figure(f"simulated, {noise}", shares, f"at spreads of {spreads}", "93 to 97%")

    yield from _real_runs(scratch)
    yield _forked_spread(scratch)


def _real_runs(scratch: Path) -> Iterator[Figure]:
    from tests.project import supplied

    file = scratch / "suite" / "suite.yaml"
    file.parent.mkdir()
    file.with_name("sums.py").write_text(CALLABLE)
    suite = {"name": "unchanged", "environments": supplied("pytorch"), "benchmarks": BENCHMARKS}
    file.write_text(json.dumps(suite))

    series = {benchmark["name"]: [] for benchmark in BENCHMARKS}
    for _ in range(NIGHTS):
        for result in run_night(file, scratch / "store", "--no-profile").summary["results"]:
            series[result["benchmark"]].append(result["metrics"][result["deciding"][0]])

    all_held = []
    for name, metrics in series.items():
        held = intervals_held(metrics, [1.0] * NIGHTS)
        all_held += held
        values = [metric["value"] for metric in metrics]
        yield Figure(
            f"real runs of a {name}",
            f"{np.mean(held):.0%}",
            f"of {len(held)} runs, which differ by {np.std(values) / np.mean(values):.1%}; "
            + half_width(metrics[FIRST_COVERED_NIGHT - 1 :]),
        )
    yield Figure("all real runs", f"{np.mean(all_held):.1%}", f"of {len(all_held)}", "90 to 98%")


def _forked_spread(scratch: Path) -> Figure:
    """Return how far trials that share a warm parent differ, beside those that do not."""
    from tests.project import python_of

    python = python_of("pytorch")
    model = ModelBenchmark(name="m", model="resnet50", budget=3)

    def step_time(pool: WorkerPool) -> float:
        with runner_of(model, pool, **MODEL_PARAMS) as runner:
            return runner.run_trial(runner.setup.case).samples.values["step_time"]

    forked, fresh = [], []
    with pool_with(python, scratch, framework="pytorch") as pool:
        for _ in range(FORKED_TRIALS):
            forked.append(step_time(pool))
            with pool_with(python, scratch, framework="pytorch") as new:
                fresh.append(step_time(new))
    return Figure(
        "spread of forked trials",
        f"{np.std(forked) / np.mean(forked):.1%}",
        f"{np.std(fresh) / np.mean(fresh):.1%} with a new parent each, taking turns; "
        f"the means' ratio is {np.mean(forked) / np.mean(fresh):.3f}",
    )
