"""Operators are too small for a process each, so one trial goes round all of them."""

import contextlib
import logging
import math
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from benchmark_ops.measure.machine.devices import device_of, threads_for
from benchmark_ops.measure.machine.hardware import memory_to_fill
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.processes.failures import CaseFailed, check_reply
from benchmark_ops.measure.processes.trial import Rig, Trial
from benchmark_ops.measure.replication import reason_to_stop
from benchmark_ops.measure.subjects import Observation, Parent
from benchmark_ops.metrics import standard
from benchmark_ops.records import Case, Params, TrialSamples
from benchmark_ops.suite.operators import OperatorParams
from benchmark_ops.suite.schema import Benchmark, Environment
from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import FRAMEWORKS

log = logging.getLogger(__name__)

MOST_ROUNDS = 10  # ends the budget, since each round also costs a process
_PASSES = ("forward", "backward")
_WORK = {"flops": "flops", "bandwidth": "bytes"}  # each rate, and the fact that gives its amount
_METRICS = {
    "forward_time": standard.MAIN_TIME,
    "backward_time": standard.MAIN_TIME,
    "peak_memory": standard.PEAK_MEMORY,
    "flops": standard.restated_rate("FLOP/s"),
    "bandwidth": standard.restated_rate("B/s"),
}


@dataclass
class OperatorCase:
    case: Case
    done: Measurement
    seconds: float = 0
    facts: Message = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=dict)  # of all its trials


class OperatorRounds:
    """For cases of one benchmark that differ only in what needs no other process."""

    def __init__(self, benchmark: Benchmark, environment: Environment, first: Case) -> None:
        assert environment.framework
        self._benchmark, given = benchmark, _settings(first.params)
        device, self.gpus = device_of(given.device, benchmark)
        framework = FRAMEWORKS[environment.framework]
        variables = threads_for(given.threads, environment) | framework.variables(
            {"precision": "fp32"}
        )
        self.parent = Parent((environment.framework,), variables)
        memory = int(memory_to_fill(benchmark.resources.memory))
        self._job = {
            "session": "operators.timing",
            "framework": environment.framework,
            "device": device,
            "memory": memory,
        }
        self.settings: Params = {}

    def measure(self, rig: Rig, cases: list[Case]) -> Iterator[OperatorCase]:
        """Yields each case once it is finished, and never while a trial runs."""
        pending = [OperatorCase(case, Measurement(self._benchmark.metrics)) for case in cases]
        while pending:
            log.info(
                "  trial %d of %d operator cases",
                len(pending[0].done.observations) + 1,
                len(pending),
            )
            to_visit = list(reversed(pending))
            while to_visit:
                self._visit_until_one_fails(rig, to_visit)
            yield from (it for it in pending if it.done.failure or it.done.stopped_by)
            pending = [it for it in pending if not (it.done.failure or it.done.stopped_by)]

    def trial(self, rig: Rig) -> Trial:
        return Trial(rig, self._job, self._benchmark.timeout)

    def time(self, trial: Trial, case: Case, describe: bool) -> Message:
        benchmark, given = self._benchmark, _settings(case.params)
        request = {
            "params": case.params | given.model_dump(),
            "span": benchmark.budget / 250,
            "runs": given.runs and math.ceil(given.runs / (benchmark.trials or 1)),
            "describe": describe,
        }
        trial.restart_clock()
        reply = trial.ask({"do": "time", **request})
        check_reply(reply.get("outcome", {}))
        return reply

    def _visit_until_one_fails(self, rig: Rig, to_visit: list[OperatorCase]) -> None:
        """After a failure the process may be damaged, so the rest of the round gets a new one."""
        with self.trial(rig) as trial:
            self.settings = trial.ask()["settings"]
            while to_visit:
                visited = to_visit.pop()
                try:
                    self._visit(trial, visited)
                except CaseFailed as failure:
                    visited.done.failure = failure
                    if failure.status != "skipped":
                        return
            with contextlib.suppress(CaseFailed):  # every case has had its answer
                trial.finish()

    def _visit(self, trial: Trial, visited: OperatorCase) -> None:
        benchmark, done = self._benchmark, visited.done
        started = time.monotonic()
        try:
            reply = self.time(trial, visited.case, describe=not done.observations)
        finally:
            visited.seconds += time.monotonic() - started
        visited.facts = visited.facts or reply
        for name, times in passes_in(reply).items():
            visited.samples.setdefault(name, []).extend(times)
        done.add(observation_of(reply, visited.facts))
        spent = math.inf if len(done.observations) >= MOST_ROUNDS else visited.seconds
        done.stopped_by = reason_to_stop(done, benchmark, spent)
        if done.stopped_by:
            done.conclude(_percentiles(visited.samples))


def observation_of(reply: Message, facts: Message) -> Observation:
    """Return what one visit to an operator showed. `facts` is the reply that described it."""
    # The median, because a visit is so short that one interruption would be most of its mean.
    values = {name: statistics.median(times) for name, times in passes_in(reply).items()}
    for rate, amount in _WORK.items():
        if facts.get(amount):
            values[rate] = facts[amount] / values["forward_time"]
    if reply.get("peak_memory") is not None:
        values["peak_memory"] = reply["peak_memory"]
    specs = dict(_METRICS)
    unmeasured = {"peak_memory": "the framework does not count it"}
    if "backward_time" not in values:
        specs["backward_time"] = standard.RESTATED_TIME
        if facts.get("no_backward"):
            unmeasured["backward_time"] = facts["no_backward"]
    samples = TrialSamples(
        values=values, step_times=reply["forward"], backward_times=reply.get("backward", ())
    )
    return Observation(samples, specs, unmeasured)


def passes_in(reply: Message) -> dict[str, list[float]]:
    return {f"{name}_time": reply[name] for name in _PASSES if name in reply}


def sharing_processes(cases: list[Case]) -> list[list[Case]]:
    groups: dict[object, list[Case]] = {}
    for case in cases:
        needs = case.benchmark, case.params.get("device"), case.params.get("threads")
        groups.setdefault(needs, []).append(case)
    return list(groups.values())


def _settings(params: Params) -> OperatorParams:
    return OperatorParams.model_validate(
        {k: v for k, v in params.items() if k in OperatorParams.model_fields}
    )


def _percentiles(samples: dict[str, list[float]]) -> Observation:
    values = {}
    for name, times in samples.items():
        for percentile in standard.PERCENTILES:
            values[f"{name}_p{percentile}"] = float(np.percentile(times, percentile))
    return Observation(TrialSamples(values=values), dict.fromkeys(values, standard.RESTATED_TIME))
