"""A user's Python function, or a PerfZero class."""

from benchmark_ops.kinds.python.benchmark import PythonBenchmark

KIND = PythonBenchmark
