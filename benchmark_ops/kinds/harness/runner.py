"""One trial goes round all the cases of a batch, as with operators."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmark_ops.kinds.harness.benchmark import CASE, HarnessBenchmark
from benchmark_ops.kinds.harness.jobs import job_of, lent_packages
from benchmark_ops.kinds.harness.process import HarnessProcess
from benchmark_ops.kinds.harness.readings import observation_of
from benchmark_ops.kinds.harness.turns import HarnessTurns
from benchmark_ops.records import CallProfile, Case, Result
from benchmark_ops.runtime.call_stacks import profile_of
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.machine.devices import threads_for
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.runner import Outcome, Runner
from benchmark_ops.runtime.stepping import TRACED_STEPS
from benchmark_ops.runtime.turn_taking import TurnTaker
from benchmark_ops.runtime.worker_pool import Parent
from benchmark_ops.worker.channel import Message

_PROFILED_SECONDS = 0.05


class HarnessRunner(Runner):
    def __init__(self, benchmark: HarnessBenchmark, setup: CaseSetup) -> None:
        super().__init__(setup)
        self._benchmark = benchmark
        self._first_case = str(setup.case.params.get(CASE, "")) or None
        imports = ["", *lent_packages(benchmark)]
        if setup.listing and not benchmark.starts_cold(self._first_case or ""):
            imports += setup.listing.preload
        self.parent = Parent(tuple(imports), threads_for(None, setup.environment))
        self._calibrations: dict[str, Message] = {}
        # The process of the profiles, which come after all the timing, and its cases so far.
        self._profiling = ExitStack()
        self._profiler: HarnessProcess | None = None
        self._profiled: list[Case] = []
        self._has_framework = False

    def __exit__(self, *exception: object) -> None:
        self._profiling.close()  # before its context goes
        super().__exit__(*exception)

    def run_batch(self, cases: list[Case]) -> Iterator[Outcome]:
        """After a failure the process may be damaged, so the rest of the round gets a new one."""
        waiting = cases[::-1]
        while waiting:
            with self._process(waiting) as process:
                while waiting and process.is_sound:
                    yield self._visit(process, waiting.pop())

    def can_take_turns(self, first: Observation) -> bool:
        return "step_time" in first.samples.values

    @contextmanager
    def turn_taker(self) -> Iterator[TurnTaker]:
        with self._process([]) as process:
            yield HarnessTurns(process, self._calibrations, bool(self.gpus))

    def profile_calls(self, case: Case) -> CallProfile | None:
        if not self._profiler or not self._profiler.is_sound or case in self._profiled:
            self._profiling.close()
            self._profiler, self._profiled = self._profiling.enter_context(self._process([])), []
        self._profiled.append(case)
        self._has_framework = False
        reply = self._ask_profiler({"do": "profile", "seconds": _PROFILED_SECONDS})
        self._has_framework = reply.get("has_framework", False)
        return profile_of([reply["profile"]]) if reply else None

    def trace(self, result: Result | None, warmup_steps: int, file: Path) -> tuple[str, ...]:
        """Of the case that was profiled last."""
        if not self._has_framework:
            return ()
        count = TRACED_STEPS if warmup_steps else 1
        reply = self._ask_profiler({"do": "trace", "count": count, "path": str(file)})
        return tuple(reply.get("kernel_categories", ()))

    def _ask_profiler(self, request: Message) -> Message:
        assert self._profiler
        return self._profiler.ask(request | {"case": self._profiler.find(self._profiled[-1])})

    def _process(self, together: list[Case]) -> HarnessProcess:
        job = job_of(self._benchmark, self.setup.pool, self._first_case)
        job["together"] = [case.params[CASE] for case in together if CASE in case.params]
        return HarnessProcess(self.context, job, self.setup.listing)

    def _visit(self, process: HarnessProcess, case: Case) -> Outcome:
        started = time.monotonic()
        try:
            name = process.find(case)
            started = time.monotonic()  # what cases share is charged to none of them
            reply = process.ask({"do": "measure", "case": name})
        except CaseFailed as failure:
            return Outcome(case, failure, time.monotonic() - started)
        if "calibration" in reply:
            self._calibrations[case.id] = reply["calibration"]
        observation = observation_of(name, reply, self._benchmark.metrics)
        return Outcome(case, observation, reply.get("seconds", time.monotonic() - started))
