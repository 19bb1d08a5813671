"""Appends a record to its result file, and runs the test's post command."""

import bz2
import fcntl
import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.flags import timeout_of
from benchmark_ops.compat.p3.privacy import passwords_in, without_passwords
from benchmark_ops.compat.p3.scripts import Scripts
from benchmark_ops.compat.p3.templates import Field, fill, keys_in, parse
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import remember
from benchmark_ops.report.text import printable
from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.output import Log
from benchmark_ops.runtime.processes.trial import Trial, TrialContext
from benchmark_ops.runtime.processes.worker_process import Worker

_KNOWN_AFTERWARDS = {
    *("timestamp", "record_uuid", "record_utc", "utc_end", "elapsed_sec", "exit_code", "error"),
    *("command", "command_shell", "command_timed_out", "output", "errors", "run_as_test"),
}


def check_templates(test: P3Test, values: dict[str, Any]) -> None:
    """Before the batch starts, so that a misspelt key costs no result."""
    settings = test.settings
    later = _KNOWN_AFTERWARDS | {pre.key for pre in settings.pre_commands}
    for template in (settings.result_filename, settings.record_result_post_command):
        for field in (piece for piece in parse(template or "") if isinstance(piece, Field)):
            if field.key not in later and (field.key in values or not settings.json_regex):
                field.text(values)


def save(test: P3Test, record: dict[str, Any]) -> Path | None:
    if not (template := test.settings.result_filename) or test.settings.test != "simple":
        return None
    values = record | {"timestamp": f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"}
    public = {key: value for key, value in record.items() if not key.startswith("_")}
    try:
        # A failed attempt may lack a key that a command was to print.
        file = Path(fill(template, dict.fromkeys(keys_in(template), "unknown") | values))
        _append(without_passwords(public, passwords_in(record)), file)
        if command := test.settings.record_result_post_command:
            _run_post_command(test, command, values | {"result_filename": str(file)})
    except (BadInput, OSError, ValueError, EOFError, RecursionError) as error:
        raise StepFailed(f"{template}: {error}") from None
    return file


def _append(record: dict[str, Any], file: Path) -> None:
    open_file = bz2.open if file.suffix.lower() == ".bz2" else open
    if file.exists() and not file.is_file():  # replacing such as /dev/null would destroy it
        file.write_text(json.dumps([record], sort_keys=True, indent=1))
        return
    file = file.resolve()  # and a link stays a link
    file.parent.mkdir(parents=True, exist_ok=True)
    with _locked(file.parent):
        records = []
        if file.exists():
            with open_file(file, "rb") as earlier:
                records = json.loads(earlier.read().strip() or b"[]")
        if not isinstance(records, list):
            raise ValueError("the file holds no list of records, so it is left as it is")
        draft = file.with_name(f".{file.name}.draft")
        with open_file(draft, "wb") as whole:
            whole.write(json.dumps([*records, record], sort_keys=True, indent=1).encode())
        draft.replace(file)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The folder itself, so that no lock file lies among the results."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _run_post_command(test: P3Test, template: str, values: dict[str, Any]) -> None:
    """It needs the finished record, so it cannot be one of the suite's hooks."""
    scripts, output = Scripts(values), Log()
    remember(passwords_in(values))
    job = {"command": scripts.script(template), "variables": scripts.secrets}
    try:
        with (
            closing(Worker(sys.executable, Path.cwd(), {}, ())) as worker,
            Trial(
                TrialContext(worker, output, Monitor([]), Path.cwd()), job, timeout_of(test)
            ) as trial,
        ):
            trial.finish()
    except CaseFailed as failure:
        raise StepFailed(f"record_result_post_command: {failure}") from None
    finally:
        print(printable(output.text()), end="")
