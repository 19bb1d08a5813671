"""The loop holds any runner to its interface."""

import sys

import pytest

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.measurement.replicated import replicate
from benchmark_ops.records import Pin, TrialSamples
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.runner import Outcome, Runner
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.environment import Environment
from benchmark_ops.suite.cases import make_case

REPORTED = {"sound": {"latency": 2.0}, "empty": {}}


class Shared(Benchmark):
    SHARES_TRIALS = True

    def open(self, setup):
        return Careless(setup)


class Careless(Runner):
    def run_batch(self, cases):
        for case in cases:
            if case.benchmark in REPORTED:
                yield Outcome(case, Observation(TrialSamples(values=REPORTED[case.benchmark])), 1)


def test_a_case_with_no_answer_or_no_number_fails_and_the_others_are_measured(tmp_path):
    benchmark = Shared(name="b", trials=2)
    cases = [make_case(name, "e", {}) for name in ("sound", "empty", "dropped")]
    pin = Pin(environment="e", python=sys.executable)
    with (
        WorkerPool("e", pin, Environment(), tmp_path) as pool,
        benchmark.open(CaseSetup(benchmark, cases[0], pool)) as runner,
    ):
        measured = {case.benchmark: it for case, it in replicate(benchmark, runner, cases)}
    assert (measured["sound"].failure, measured["sound"].metrics["latency"].value) == (None, 2)
    assert str(measured["empty"].failure) == "it reported no number"
    assert str(measured["dropped"].failure) == "its batch's trial did not measure it"


def test_a_kind_whose_cases_share_trials_takes_no_hooks():
    with pytest.raises(ValueError, match="share their trials, so they have no `before`"):
        Shared(name="b", before="true")
