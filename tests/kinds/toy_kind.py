"""A kind of benchmark in one file. It holds a helper process, and asks a script for its latency."""

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import MetricSpec, TrialSamples
from benchmark_ops.runtime.hooks import job_keys
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.schema.hooks import MonitorCommands


class ToyBenchmark(Benchmark):
    KEY = "toy"

    toy: str
    """A script that prints its latency in ms."""

    def open(self, setup):
        return ToyRunner(setup)


class ToyRunner(Runner):
    def prepare(self):
        helper = MonitorCommands(command="echo started >> ../journal; sleep 600")
        self.held.enter_context(self.hooks.running_beside("helper", helper))

    def run_trial(self, case):
        benchmark = self.setup.benchmark
        job = {"command": benchmark.toy, **job_keys(self.setup, self.context, "toy")}
        with Trial(self.context, job, benchmark.timeout) as trial:
            trial.finish()
        samples = TrialSamples(values={"latency": float(trial.printed())})
        return Observation(samples, {"latency": MetricSpec(unit="ms")})


KIND = ToyBenchmark
