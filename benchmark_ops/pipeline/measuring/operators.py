"""The part of `measure` for operators, which share their trials."""

import logging

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.operators import OperatorRounds, sharing_processes
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.pipeline.measuring.findings import check_gpus, keep_artifacts, result_of
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case
from benchmark_ops.storage.disks import check_cause
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


def measure_operators(run: Run, cases: list[Case], bench: Bench) -> None:
    for group in sharing_processes(cases):
        _measure_group(run, group, bench)


def _measure_group(run: Run, cases: list[Case], bench: Bench) -> None:
    pending = {case.id: attempts for case in cases if (attempts := run.results(case.id)).is_pending}
    if not pending:
        return
    benchmark = selection_of(run).suite.benchmark[cases[0].benchmark]
    log.info("measure: %s [%s]", benchmark.name, cases[0].environment)
    rounds = OperatorRounds(benchmark, bench.environment, cases[0])
    try:
        check_gpus(run, bench, rounds.gpus)
        with bench.rig(rounds.parent, rounds.gpus) as rig:
            shared = None
            for finished in rounds.measure(rig, [case for case in cases if case.id in pending]):
                case, done, attempts = finished.case, finished.done, pending.pop(finished.case.id)
                shared = shared or bench.provenance(
                    rounds.parent, rounds.gpus, rig, rounds.settings
                )
                outputs = (
                    {"log.txt": rig.output}
                    if done.failure and done.failure.status != "skipped"
                    else {}
                )
                result = result_of(
                    *(run, case, bench, done),
                    attempt=attempts.next,
                    seconds=finished.seconds,
                    provenance=shared,
                    flags=sorted(rig.monitor.flags),
                    artifacts=keep_artifacts(run, case, bench, done, outputs),
                )
                if result.failed:
                    check_cause(result.cause, bench.folder)
                attempts.add(result)
    except CaseFailed as failure:  # the environment's, not one operator's
        if failure.status != "skipped":
            check_cause(failure, bench.folder)
        for case in cases:
            if attempts_left := pending.get(case.id):
                attempts_left.add(
                    result_of(
                        run, case, bench, Measurement(failure=failure), attempt=attempts_left.next
                    )
                )
