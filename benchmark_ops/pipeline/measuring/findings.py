"""Turns what was measured into a result, and stores the case's files beside it."""

import uuid
from typing import Any

from benchmark_ops.measure.bench import Bench
from benchmark_ops.measure.machine.hardware import node_name
from benchmark_ops.measure.measurement import Measurement
from benchmark_ops.measure.processes.failures import CaseFailed
from benchmark_ops.measure.processes.output import Log
from benchmark_ops.pipeline.measuring.results import new_result
from benchmark_ops.records import Case, Result, Samples, Status, Telemetry
from benchmark_ops.redaction import credentials_in, remember
from benchmark_ops.storage.runs import Run


def check_gpus(run: Run, bench: Bench, gpus: range) -> None:
    if gpus and len(bench.gpus) < gpus.stop:
        # A pod asked for its GPUs, so there a missing one is a fault.
        status: Status = "failed" if run.request.on_cluster else "skipped"
        raise CaseFailed(
            status, f"it needs {gpus.stop} GPU, and this machine has {len(bench.gpus)}"
        )


def result_of(run: Run, case: Case, bench: Bench, done: Measurement, **more: Any) -> Result:
    safe = bench.scrub  # names too, since a user's code chooses them
    metrics = {
        safe(name): metric.model_copy(update={"reason": safe(metric.reason)})
        if metric.value is None and metric.reason and done.failure
        else metric
        for name, metric in done.metrics.items()
    }
    if more.get("labels"):
        remember(bench.environment.env)
    return new_result(
        run,
        case,
        status=done.failure.status if done.failure else "ok",
        cause=safe(str(done.failure)) if done.failure else None,
        trials=len(done.observations),
        stopped_by=done.stopped_by,
        metrics=metrics,
        deciding=tuple(map(safe, done.deciding)),
        node=node_name(),
        **more,
    )


def keep_artifacts(
    run: Run,
    case: Case,
    bench: Bench,
    done: Measurement,
    outputs: dict[str, Log],
    telemetry: Telemetry | None = None,
) -> str:
    # A new folder each time: an attempt that was killed may have left its files.
    folder = f"{run.folder}/cases/{case.id}/{uuid.uuid4().hex[:8]}"
    samples = Samples(
        trials=tuple(
            seen.samples.model_copy(
                update={"values": {bench.scrub(k): v for k, v in seen.samples.values.items()}}
            )
            for seen in done.observations
        )
    )
    remember(bench.environment.env)
    for observation in done.observations:
        remember(credentials_in(observation.labels))
    files = {name: output.text() for name, output in outputs.items()}
    files["samples.json"] = samples.model_dump_json()
    if telemetry and telemetry.samples:
        files["telemetry.json"] = telemetry.model_dump_json()
    for name, text in files.items():
        run.store.create(f"{folder}/{name}", text.encode())
    return folder
