"""Measures one shard's unfinished cases, and then captures their traces."""

import logging
import time

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.subjects import KEPT
from benchmark_ops.pipeline.benches import bench_of
from benchmark_ops.pipeline.machine_lock import machine_of
from benchmark_ops.pipeline.measuring.capture import can_be_traced, capture_trace
from benchmark_ops.pipeline.measuring.findings import keep_artifacts, result_of
from benchmark_ops.pipeline.measuring.kept_files import keep_files
from benchmark_ops.pipeline.measuring.operators import measure_operators
from benchmark_ops.pipeline.measuring.setting import contender
from benchmark_ops.pipeline.start import selection_of
from benchmark_ops.records import Case, Result
from benchmark_ops.report.numbers import outcome
from benchmark_ops.storage.disks import check_cause, says_no_room
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import needs_of

log = logging.getLogger(__name__)


def bench_for(run: Run, shard_number: int) -> Bench:
    name = run.plan.shards[shard_number].environment
    if (pins := run.pins(name)).damage:
        raise pins.damage
    return bench_of(run, name, pins.latest)


def measure(run: Run, shard_number: int, hosts: Hosts | None = None) -> None:
    with bench_for(run, shard_number) as bench:
        measure_on(bench, run, shard_number, hosts)


def measure_on(bench: Bench, run: Run, shard_number: int, hosts: Hosts | None = None) -> None:
    """Shards that follow each other in one process share a bench, and so its warm parent."""
    hosts, results = hosts or MpiHosts(bench.environment.machines), []
    cases = {at: run.plan.cases[at] for at in run.plan.shards[shard_number].cases}
    operators = [at for at, case in cases.items() if run.suite.benchmark[case.benchmark].operators]
    if operators:
        with machine_of(run):
            measure_operators(run, list(map(cases.pop, operators)), bench)
    for position, case in cases.items():
        with machine_of(run):
            attempts = run.results(case.id)
            result = attempts.latest
            if not result or attempts.is_pending:
                if cause := _waits_for_data(run, case):
                    log.error("%s is left until the run resumes: %s", case.title, cause)
                    continue
                log.info("measure %d/%d: %s", position + 1, len(run.plan.cases), case.title)
                result = _measure_case(run, case, attempts.next, bench, hosts)
                if result.failed:
                    check_cause(result.cause, bench.folder)
                attempts.add(result)
                log.info("  %s", outcome(result))
        results.append(result)
    for result in results if run.request.options.profile else []:
        if can_be_traced(run, result):
            with machine_of(run):
                capture_trace(run, result, bench, hosts)


def _waits_for_data(run: Run, case: Case) -> str | None:
    """Why its data is missing, if that is the disk's or the store's fault. Other cases go on."""
    for need in filter(None, needs_of(selection_of(run).suite, case)):
        stagings = run.stagings(need)
        if stagings.damage:
            return str(stagings.damage)
        if stagings.latest and says_no_room(stagings.latest.error):
            return f"data set {need}: {stagings.latest.error}"
    return None


def _measure_case(run: Run, case: Case, attempt: int, bench: Bench, hosts: Hosts) -> Result:
    try:
        with contender(run, case, bench, hosts) as it:
            started, subject, rig, around = time.monotonic(), it.subject, it.rig, it.around
            done = it.measure()
            seconds, variables = time.monotonic() - started, bench.environment.env
            outputs = {"log.txt": rig.output, **around.outputs}
            artifacts = keep_artifacts(run, case, bench, done, outputs, rig.monitor.telemetry())
            notes = around.notes | keep_files(run.store, artifacts, rig.scratch / KEPT, variables)
    except CaseFailed as failure:
        return result_of(run, case, bench, Measurement(failure=failure), attempt=attempt)
    settings = done.observations[0].settings if done.observations else {}
    labels = around.labels | (done.observations[-1].labels if done.observations else {})
    return result_of(
        *(run, case, bench, done),
        attempt=attempt,
        seconds=seconds,
        dataset=it.setting.dataset,
        labels=labels,
        notes=sorted({seen.note for seen in done.observations if seen.note} | notes),
        provenance=bench.provenance(subject.parent, subject.gpus, rig, settings),
        telemetry=rig.monitor.summary(),
        flags=sorted(rig.monitor.flags),
        artifacts=artifacts,
    )
