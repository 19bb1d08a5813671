"""A trial of a `requests` benchmark: a new client, and the server that is there."""

import dataclasses
import json
import os
import shlex
import sys

from benchmark_ops.kinds.requests.benchmark import LoadParams, RequestsBenchmark
from benchmark_ops.kinds.requests.readings import observation_of
from benchmark_ops.metrics import standard
from benchmark_ops.records import Case
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import check_reply
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.worker.channel import Message

_TRIALS_IN_A_BUDGET = 15


class RequestsRunner(Runner):
    def __init__(self, benchmark: RequestsBenchmark, setup: CaseSetup) -> None:
        super().__init__(setup)
        self._benchmark = benchmark
        self._params = params = LoadParams.of(setup.case.params)
        self._job: Message = params.model_dump() | {
            "api": benchmark.requests,
            "concurrency": None if params.rate else params.concurrency or 1,
            "bounds": params.bounds,
            "seconds": benchmark.budget / _TRIALS_IN_A_BUDGET,
            "dialect": None,
            "earlier_rate": None,
            "round": 0,  # with the seed it chooses the prompts
            "trial": 0,  # and this the arrivals, which are so the same for both sides of a pair
        }

    def warm_server(self) -> None:
        first, self._job["dialect"] = self._job["dialect"], None
        learned = self._run_client()[0]["dialect"]
        self._job["dialect"] = first or learned  # so that each trial sends as many requests

    def run_trial(self, case: Case) -> Observation:
        self._job["trial"] += 1
        monitor = self.context.monitor
        before = monitor.joules()
        load, usage = self._run_client()
        after = monitor.joules()
        self._job["earlier_rate"] = load.get("rate")
        observation = observation_of(load, self._params, self._benchmark.metrics)

        specs = {name: standard.USAGE_OF_STEPS[name] for name in usage}
        if before is not None and after is not None and self._params.rate != "max":
            usage["joules_per_token"] = (after - before) / load["tokens"]
            specs["joules_per_token"] = standard.JOULES
        if monitor.peak_gpu_memory:
            usage["peak_gpu_memory"] = monitor.peak_gpu_memory
            specs["peak_gpu_memory"] = standard.PEAK_GPU_MEMORY
        samples = observation.samples.model_copy(
            update={"values": observation.samples.values | usage}
        )
        return dataclasses.replace(observation, samples=samples, specs=observation.specs | specs)

    def _run_client(self) -> tuple[Message, dict[str, float]]:
        """Return what it found, and what it used. It runs in our interpreter, not the user's."""
        self._job["round"] += 1
        job, result = (self.context.scratch / f"load-{name}.json" for name in ("job", "result"))
        job.write_text(json.dumps(self._job | {"port": int(self.context.of_server["port"])}))
        program = [sys.executable, "-P", "-m", "benchmark_ops.load", str(job), str(result)]
        variables = {"PYTHONPATH": os.pathsep.join(sys.path)}
        request = {
            "command": f"exec {shlex.join(program)}",
            "variables": variables,
            "is_ours": True,
        }
        with Trial(self.context, request, self._benchmark.timeout) as trial:
            usage = trial.finish()
        return check_reply(json.loads(result.read_bytes())), usage
