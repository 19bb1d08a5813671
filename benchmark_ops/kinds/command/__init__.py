"""A shell script, whose output holds the numbers."""

from benchmark_ops.kinds.command.benchmark import CommandBenchmark

KIND = CommandBenchmark
