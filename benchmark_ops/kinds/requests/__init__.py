"""Load on a server with an OpenAI-style streaming API."""

from benchmark_ops.kinds.requests.benchmark import RequestsBenchmark

KIND = RequestsBenchmark
