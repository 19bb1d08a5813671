"""An attempt's record in P3's layout: the test's keys, the driver's own, and what happened."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmark_ops.compat.p3.agents import agents_of
from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.following import utc_text
from benchmark_ops.compat.p3.templates import fill
from benchmark_ops.kinds.command.logs.json_output import objects_in_file
from benchmark_ops.records import Summary
from benchmark_ops.redaction import after_cut, before_cut

DRIVER_VERSION = "2.0"  # of the layout
MAX_OUTPUT_BYTES = 32 << 20  # a record keeps the first and last halves of this

Growth = dict[str, list[tuple[str, int]]]


def begin(test: P3Test, batch: str, sequence: int, size: int, attempt: int) -> dict[str, Any]:
    """Return what templates can use before anything has run."""
    progress = f"{sequence} of {size} ({100 * (sequence - 1) / size:.0f} %)"
    return test.keys | {
        "test_uuid": str(uuid.uuid4()),
        "test_batch_uuid": batch,
        "test_attempt": attempt,
        "test_desc": f"Running test '{test.settings.test}': {progress}",
        "test_driver_version": DRIVER_VERSION,
        "sequence_in_test_batch": sequence,
        "size_of_test_batch": size,
        "utc_begin": utc_text(),
    }


def finish(
    test: P3Test, values: dict[str, Any], summary: Summary, transcripts: Path, growth: Growth
) -> dict[str, Any]:
    """Return the whole record. If a pre-command failed, the exit code and output are its own."""
    [result] = summary.results
    settings = test.settings
    record = dict(values)
    last = "command"  # the last transcript that was begun
    for number, pre in enumerate(settings.pre_commands, 1):
        if _ending(transcripts, f"before-{number}").get("exit_code") != 0:
            last = f"before-{number}"
            break
        if pre.key:
            record[pre.key] = _text(transcripts / f"before-{number}.out").rstrip()
    command = settings.command or settings.command_template
    if last == "command":
        if not settings.command and command:
            record["command"] = _filled(command, record)
        record |= objects_in_file(settings.json_regex, transcripts / "command.out")[0]
    if settings.command_shell is None:
        record["command_shell"] = isinstance(command, str)
    ending = _ending(transcripts, last)
    timed_out = result.status == "timeout"
    began = datetime.fromtimestamp(ending["began"], UTC) if ending else datetime.now(UTC)
    seconds = ending.get("seconds")
    return record | {
        "test": settings.record_as_test or settings.test,
        "run_as_test": settings.test,
        "benchmark_ops_run_id": summary.run_id,  # so that `import` does not add it again
        "record_uuid": str(uuid.uuid4()),
        "record_utc": utc_text(),
        "utc_begin": utc_text(began),
        "utc_end": utc_text(began + timedelta(seconds=seconds or 0)),
        "elapsed_sec": seconds if last == "command" else None,
        "exit_code": -1 if timed_out else ending.get("exit_code"),
        "error": result.failed,
        "command_timed_out": timed_out,
        "output": _text(transcripts / f"{last}.out"),
        "errors": _text(transcripts / f"{last}.err"),
        "metrics": {
            agent.id: _agent_output(transcripts, f"monitor-{agent.monitor}", growth)
            for agent in agents_of(test)
            if last == "command"
        },
    }


def _filled(template: str | list[str], values: dict[str, Any]) -> str | list[str]:
    if isinstance(template, str):
        return fill(template, values)
    return [fill(word, values) for word in template]


def _agent_output(transcripts: Path, name: str, growth: Growth) -> dict[str, Any]:
    found = {"returncode": _ending(transcripts, name).get("exit_code")}
    for key, file in (("output", f"{name}.out"), ("errors", f"{name}.err")):
        lines = _dated_lines(transcripts / file, growth.get(file, []))
        found[key] = "".join(f"{line}\n" for _, line in lines)
        found[f"{key}_utc"] = "".join(f"{moment}\n" for moment, _ in lines)
    return found


def _dated_lines(path: Path, growth: list[tuple[str, int]]) -> list[tuple[str, str]]:
    lines: list[tuple[str, str]] = []
    if growth:
        with path.open("rb") as file:
            for moment, size in growth:
                while file.tell() < min(size, MAX_OUTPUT_BYTES):
                    line = file.readline(MAX_OUTPUT_BYTES).decode(errors="replace")
                    lines.append((moment, line.rstrip("\r\n")))
            if (rest := size - file.tell()) > 0:
                lines.append((moment, f"[{rest:,} bytes left out]"))
    return lines


def _ending(transcripts: Path, name: str) -> dict[str, Any]:
    file = transcripts / f"{name}.json"
    return dict(json.loads(file.read_text())) if file.exists() else {}


def _text(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        dropped = path.stat().st_size - MAX_OUTPUT_BYTES
        if dropped <= 0:
            return file.read().decode(errors="replace")
        head = before_cut(file.read(MAX_OUTPUT_BYTES // 2).decode(errors="replace"))
        file.seek(dropped, 1)
        tail = after_cut(file.read().decode(errors="replace"))
    return f"{head}\n[about {dropped:,} bytes left out]\n{tail}"
