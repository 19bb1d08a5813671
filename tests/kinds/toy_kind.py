"""A kind of benchmark in one file: it reports the number in a variable, and holds a file open."""

from pathlib import Path

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import MetricSpec, TrialSamples
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.runner import Runner


class ToyBenchmark(Benchmark):
    KEY = "toy"

    toy: str
    """The variable that holds its latency, in ms."""

    def open(self, setup):
        return ToyRunner(self, setup)


class ToyRunner(Runner):
    def __init__(self, benchmark, setup):
        super().__init__(setup)
        self._latency = float(setup.environment.env[benchmark.toy])

    def prepare(self):
        self._journal = self.held.enter_context(Path("journal").open("a"))  # noqa: SIM115
        self._journal.write("opened")
        self.held.callback(self._journal.write, " closed\n")

    def run_trial(self, case):
        self._journal.write(" trial")
        samples = TrialSamples(values={"latency": self._latency})
        return Observation(samples, {"latency": MetricSpec(unit="ms")})


KIND = ToyBenchmark
