"""Tests that use the `benchmark` fixture of pytest-benchmark or pytest-codspeed."""

from collections.abc import Hashable

from benchmark_ops.kinds.harness.benchmark import HarnessBenchmark, PathText
from benchmark_ops.schema.fields import Text


class PytestBenchmark(HarnessBenchmark):
    KEY = "pytest"
    BEFORE_PARAMS = "["
    READS_UNASKED = ("conftest", "pytest", "pyproject")

    pytest: PathText
    """A file or a folder of tests that use the `benchmark` fixture."""
    arguments: list[Text] = []
    """More arguments for pytest, or for a Google Benchmark program."""

    def process_of(self, name: str, position: int) -> Hashable:
        return name.partition("::")[0]  # its file


KIND = PytestBenchmark
