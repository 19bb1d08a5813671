"""A benchmark's runner, without a store or a built environment."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.kinds.model.benchmark import ModelBenchmark
from benchmark_ops.kinds.model.runner import ModelRunner
from benchmark_ops.records import Pin
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.environment import Environment
from benchmark_ops.suite.cases import make_case


def pool_with(python: str, folder: Path, **environment: object) -> WorkerPool:
    return WorkerPool("e", Pin(environment="e", python=python), Environment(**environment), folder)


def runner_of(benchmark: Benchmark, pool: WorkerPool, **params: object) -> Runner:
    return benchmark.open(CaseSetup(benchmark, make_case(benchmark.name, "e", params), pool))


@contextmanager
def pytorch_model(python: str, model: str, **params: object) -> Iterator[ModelRunner]:
    with (
        tempfile.TemporaryDirectory() as folder,
        pool_with(python, Path(folder), framework="pytorch") as pool,
        runner_of(ModelBenchmark(name="m", model=model), pool, **params) as runner,
    ):
        yield runner
