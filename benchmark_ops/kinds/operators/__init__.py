"""Single operators of a framework."""

from benchmark_ops.kinds.operators.benchmark import OperatorsBenchmark

KIND = OperatorsBenchmark
