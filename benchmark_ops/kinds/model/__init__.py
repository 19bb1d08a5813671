"""A network that takes training or inference steps."""

from benchmark_ops.kinds.model.benchmark import ModelBenchmark

KIND = ModelBenchmark
