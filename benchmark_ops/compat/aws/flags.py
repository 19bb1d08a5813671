"""The runner's and the driver's flags as a suite."""

import logging
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmark_ops.compat.aws.names import SUITE, benchmark_name, suffix_params
from benchmark_ops.compat.aws.template import WORKERS, Section, read_section
from benchmark_ops.compat.base import CommonFlags, Translation
from benchmark_ops.compat.environments import interpreter
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Params
from benchmark_ops.redaction import shortened
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.schema.yaml_file import Place

log = logging.getLogger(__name__)

_DRIVER_DEFAULTS = {"kvstore": "device", "dtype": "float32"}


@dataclass(frozen=True)
class Flags(CommonFlags):
    task_name: str
    metrics_template: Path
    framework: str | None = None
    metrics_policy: str | None = None
    metrics_suffix: str | None = None
    num_gpus: int | None = None
    command_to_execute: str | None = None
    data_set: str | None = None
    data_source: str | None = None
    epochs: int | None = None
    kvstore: str | None = None
    dtype: str | None = None
    python: str | None = None
    trials: int = 1
    timeout: str = "3d"


def to_suite(flags: Flags) -> Translation:
    if not flags.task_name.strip() or "/" in flags.task_name:
        raise BadInput("--task-name also names the log file, so it needs a name without '/'")
    is_runner = flags.command_to_execute is not None
    section, command, gpus, params = _runner(flags) if is_runner else _driver(flags)
    benchmark = {
        "name": benchmark_name(flags.framework, flags.task_name),
        "command": command,
        "shell": "sh",  # as the original runs it
        "params": suffix_params(flags.metrics_suffix) | params,
        "metrics": section.metrics(_workers()),
        "resources": {"gpus": gpus},
        "labels": {"data_set": flags.data_set} if flags.data_set else {},
        "trials": flags.trials,
        "timeout": flags.timeout,
    }
    # The command's `python` is the caller's, which has the framework, and not this tool's own.
    python = flags.python or shutil.which("python") or shutil.which("python3")
    suite = {
        "name": SUITE,
        "environments": {DEFAULT_ENVIRONMENT: {"python": python and interpreter(python)}},
        "benchmarks": [benchmark],
    }
    origins = {
        "name": "--task-name",
        "command": "--command-to-execute" if is_runner else f"{section.place} command_to_execute",
        "resources": "--num-gpus",
    }

    def where(place: Place) -> str:
        key, *below = map(str, place[2:] or ["command"])
        if key == "metrics" and below:
            return f"{section.place} metric {below[0]!r}"
        if key == "metrics":
            return f"{section.place} metric"
        if key in origins:
            return origins[key]
        flag = below[0] if below else key
        return f"--{flag.replace('_', '-')}"

    return Translation(suite, where)


def _runner(flags: Flags) -> tuple[Section, str, int, Params]:
    for name in ("epochs", *_DRIVER_DEFAULTS):
        if getattr(flags, name) is not None:
            raise BadInput(f"--{name} changes a template's task: put it in --command-to-execute")
    if not (flags.command_to_execute or "").strip():
        raise BadInput("--command-to-execute is empty")
    if not flags.metrics_policy:
        raise BadInput("--command-to-execute needs --metrics-policy: a section of the template")
    section = read_section(flags.metrics_template, flags.metrics_policy)
    return section, flags.command_to_execute or "", flags.num_gpus or 0, {}


def _driver(flags: Flags) -> tuple[Section, str, int, Params]:
    if flags.metrics_policy:
        raise BadInput("--metrics-policy needs --command-to-execute; a task has its own metrics")
    section = read_section(flags.metrics_template, flags.task_name)
    command = section.command
    if not command:
        raise BadInput(
            f"{section.place} has no command_to_execute: to use it as a policy, "
            "give --metrics-policy and --command-to-execute"
        )
    params: Params = {}  # what changes the task's meaning starts a series of its own
    for name in ("epochs", *_DRIVER_DEFAULTS):
        value = getattr(flags, name)
        if not value:
            continue
        changed = _with_option(section, command, name, str(value))
        if changed != command:
            command = changed
            params[name] = value
    if flags.num_gpus is None:
        return section, command, section.gpus, params
    return section, _with_gpus(command, flags.num_gpus), flags.num_gpus, params


def _with_option(section: Section, command: str, name: str, value: str) -> str:
    old = _DRIVER_DEFAULTS.get(name, r"\d+")
    changed, count = re.subn(
        rf"(--{name}(?: +|=)){old}\b", lambda found: found[1] + shlex.quote(value), command
    )
    if count or value == old or re.search(rf"--{name}( +|=){re.escape(value)}\b", command):
        return changed
    if name != "epochs":
        raise BadInput(
            f"--{name}: {section.place} command_to_execute has no `--{name} {old}` to replace; "
            "edit the command there"
        )
    # Not refused: the original driver demands --epochs, so every existing call has it.
    log.warning("--epochs changes nothing: the task's command has no `--epochs N`")
    return command


def _with_gpus(command: str, count: int) -> str:
    def rewritten(found: re.Match[str]) -> str:
        devices = found[2].split(",")
        if not count:
            return ""
        if len(devices) == 1:
            return f"{found[1]}{count}"
        if len(devices) == count:
            return found[0]
        return found[1] + ",".join(map(str, range(count)))

    return re.sub(r"(--gpus(?: +|=))(\d+(?:,\d+)*)", rewritten, command)


def _workers() -> int:
    text = os.environ.get(WORKERS, "").strip() or "0"
    if not (text.isdecimal() and len(text) < 10):
        raise BadInput(f"{WORKERS} should be a whole number (got {shortened(text, 60)!r})")
    return int(text)
