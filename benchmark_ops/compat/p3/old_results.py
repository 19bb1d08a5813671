"""Reads P3's result files, for `import`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from benchmark_ops.compat.base import Importer, OldResult
from benchmark_ops.compat.documents import checked
from benchmark_ops.compat.p3.naming import SUITE, case_of
from benchmark_ops.compat.p3.privacy import is_private, passwords_in
from benchmark_ops.compat.p3.settings import Settings
from benchmark_ops.kinds.command.logs.json_output import numbers_in, objects_in
from benchmark_ops.measurement.trials import across_trials
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.metrics.standard import TRIAL_TIME
from benchmark_ops.records import MetricSpec, Result, Status
from benchmark_ops.redaction import scrub


class _Outcome(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    test_uuid: str
    test_batch_uuid: str
    benchmark_ops_run_id: str | None = None
    utc_begin: datetime | None = None
    elapsed_sec: float | None = None
    exit_code: int | None = None
    error: bool
    command_timed_out: bool = False
    output: str = ""


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not isinstance(document, list) or not any(
        isinstance(record, dict) and "test_batch_uuid" in record for record in document
    ):
        return None
    return [_result(record, f"{file}: record {n}") for n, record in enumerate(document, 1)]


def _result(record: Any, where: str) -> OldResult:
    outcome = checked(_Outcome, record, where)
    settings = checked(Settings, record, where)
    printed, problem = objects_in(settings.json_regex, outcome.output.encode(errors="replace"))
    status, cause = _status(outcome, settings)
    metrics = {}
    if status == "ok":
        if outcome.elapsed_sec is not None:
            metrics["wall_time"] = across_trials(TRIAL_TIME, [outcome.elapsed_sec])
        for name, number in numbers_in(printed).items():
            metrics[name] = across_trials(MetricSpec(better=direction_of(name)), [number])
    notes = []
    if problem and status == "ok":
        notes.append(f"some of its metrics were not read: {problem}")
    keys = [pre.key for pre in settings.pre_commands if pre.key and not is_private(pre.key)]
    labels = {
        key: scrub(str(record[key]), passwords_in(record))
        for key in ("test_uuid", "test_batch_uuid", "test_attempt", *keys)
        if key in record
    }
    result = Result(
        **dict(case_of(record, settings, set(printed))),
        status=status,
        cause=cause,
        trials=int(status == "ok"),
        metrics=metrics,
        labels=labels,
        notes=tuple(notes),
    )
    started = outcome.utc_begin and outcome.utc_begin.replace(
        tzinfo=outcome.utc_begin.tzinfo or UTC
    )
    # Each attempt is a run, as with the command: a batch may hold the same case many times.
    return OldResult(SUITE, result, started, run=outcome.benchmark_ops_run_id or outcome.test_uuid)


def _status(outcome: _Outcome, settings: Settings) -> tuple[Status, str | None]:
    if settings.noop:
        return "skipped", "noop: the command was not run"
    if outcome.command_timed_out:
        return "timeout", "the command ran past its timeout"
    if outcome.error:
        return "failed", f"exit status {outcome.exit_code}"
    return "ok", None


IMPORTER = Importer("P3", results_in)
