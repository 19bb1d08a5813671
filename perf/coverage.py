"""How often the 95% interval holds the truth, with the stop rule on."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.kinds.command.benchmark import CommandBenchmark
from benchmark_ops.kinds.model.benchmark import ModelBenchmark
from benchmark_ops.measurement.replicated import replicate
from benchmark_ops.records import MetricSpec
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.stats.intervals import is_tight, mean_interval
from perf import Figure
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
    from tests.project import python_of

    for noise in NOISES:
        shares = ", ".join(f"{simulated_coverage(noise, spread, 5000):.1%}" for spread in SPREADS)
        spreads = ", ".join(f"{spread:.1%}" for spread in SPREADS)
        yield Figure(f"simulated, {noise}", shares, f"at spreads of {spreads}", "93 to 97%")

    command = CommandBenchmark(name="c", command="python -c 'sum(range(2_000_000))'", budget=3)
    with pool_with(sys.executable, scratch) as pool, runner_of(command, pool) as runner:
        yield _real("real runs of a command", command, runner, 100)

    python = python_of("pytorch")
    model = ModelBenchmark(name="m", model="resnet50", budget=3)
    params = {"mode": "infer", "batch_size": 1, "shape": [3, 64, 64]}

    def step_time(pool: WorkerPool) -> float:
        with runner_of(model, pool, **params) as runner:
            return runner.run_trial(runner.setup.case).samples.values["step_time"]

    with pool_with(python, scratch, framework="pytorch") as pool:
        with runner_of(model, pool, **params) as runner:
            yield _real("real runs of a model", model, runner, 40)
        forked, fresh = [], []
        for _ in range(30):
            forked.append(step_time(pool))
            with pool_with(python, scratch, framework="pytorch") as new:
                fresh.append(step_time(new))
    yield Figure(
        "spread of forked trials",
        f"{np.std(forked) / np.mean(forked):.1%}",
        f"{np.std(fresh) / np.mean(fresh):.1%} with a new parent each, taking turns; "
        f"the means' ratio is {np.mean(forked) / np.mean(fresh):.3f}",
    )


def _real(name: str, benchmark: Benchmark, runner: Runner, runs: int) -> Figure:
    """Shuffling the same trials across runs removes the machine's drift, and keeps its noise."""
    done = [next(replicate(benchmark, runner, [runner.setup.case]))[1] for _ in range(runs)]
    [deciding] = done[0].deciding
    better = done[0].metrics[deciding].better
    metrics = [measurement.metrics[deciding] for measurement in done]
    values = [metric.value for metric in metrics]
    truth = np.mean(values)
    covered = np.mean([metric.low <= truth <= metric.high for metric in metrics])
    trials = [value for measurement in done for value in measurement.values(deciding)]
    random = np.random.default_rng(0)
    draws = (random.choice(trials, BUDGET_TRIALS).tolist() for _ in range(2000))
    shuffled = np.mean([_covers(draw, better, np.mean(trials)) for draw in draws])
    baseline = (
        f"of the mean of {runs} runs, which differ by {np.std(values) / truth:.1%}; "
        f"{shuffled:.0%} with the same trials shuffled across runs"
    )
    return Figure(name, f"{covered:.0%}", baseline)
