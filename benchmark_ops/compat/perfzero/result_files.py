"""A result as PerfZero's folders: one for each trial, with its summary, log and usage."""

import importlib.metadata
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil

from benchmark_ops.compat.environments import framework_version
from benchmark_ops.compat.perfzero.flags import (
    Flags,
    cached_repositories,
    output_folder,
    site_packages,
)
from benchmark_ops.errors import StepFailed
from benchmark_ops.kinds.python.executions import EXECUTIONS, Execution, Executions, new_folder
from benchmark_ops.kinds.python.readings import main_report
from benchmark_ops.records import Result
from benchmark_ops.redaction import in_each_text, scrub, withhold
from benchmark_ops.runtime.machine.hardware import describe_hardware, node_name
from benchmark_ops.runtime.repositories.git import git
from benchmark_ops.storage.runs import read_record
from benchmark_ops.storage.store import Store
from benchmark_ops.worker.frameworks import FRAMEWORKS

Document = dict[str, Any]


def write_folders(store: Store, result: Result, flags: Flags) -> Iterator[tuple[Path, Document]]:
    keys = store.keys(result.artifacts) if result.artifacts else []
    log = store.read(f"{result.artifacts}/log.txt").decode() if keys else ""
    executions = _executions(store, result, flags, keys)
    for trial, execution in enumerate(executions, 1):
        folder, summary = Path(execution.folder), _summary(result, trial, execution, flags)
        own = re.search(rf"^\[trial {trial}\]\n(.*?)(^\[trial \d+\]$|\Z)", log, re.M | re.S)
        ending = "" if summary["benchmark_result"]["succeeded"] else f"{result.cause}\n"
        (folder / "perfzero.log").write_text((own[1] if own else log) + ending)
        usage = "".join(f"{json.dumps(sample)}\n" for sample in execution.usage)
        (folder / "process_info.log").write_text(usage)
        if trial == 1:
            _copy_profiler_data(store, result, keys, folder)
        (folder / "perfzero_summary.json").write_text(json.dumps(summary, indent=2))
        yield folder, summary


def _copy_profiler_data(store: Store, result: Result, keys: list[str], folder: Path) -> None:
    for key in keys:
        name = key.removeprefix(f"{result.artifacts}/")
        if name.startswith("profiler_data/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(store.read(key))


def _executions(store: Store, result: Result, flags: Flags, keys: list[str]) -> list[Execution]:
    """Return the trials, with one for a failure before the class or after its report."""
    key = f"{result.artifacts}/{EXECUTIONS}"
    found = list(read_record(store, key, Executions).executions) if key in keys else []
    if result.status != "ok" and len(found) > result.trials:
        found[-1] = found[-1].model_copy(update={"reports": None})
    elif result.status != "ok" and not any(execution.is_wrong for execution in found):
        folder = new_folder(output_folder(flags), flags.execution_id)
        found.append(Execution(folder=str(folder), started=time.time(), frameworks={}))
    return found


def _summary(result: Result, trial: int, execution: Execution, flags: Flags) -> Document:
    name = Path(execution.folder).name
    variables = {key: text for key, text in os.environ.items() if key.startswith("PERFZERO_")}
    info = {
        "harness_name": "perfzero",
        "harness_info": {
            "url": "benchmark-ops",
            "branch": None,
            "hash": importlib.metadata.version("benchmark-ops"),
        },
        "has_exception": execution.reports is None,
        "execution_label": flags.execution_label,
        "output_url": flags.output_gcs_url and f"{flags.output_gcs_url.rstrip('/')}/{name}/",
        "env_vars": withhold(variables) or None,
        "flags": _given(asdict(flags)),
        "site_package_info": _repositories(result, flags),
    }
    columns = {"max_rss": "rss", "max_vms": "vms", "max_cpu_percent": "cpu_percent"}
    summary = {
        "execution_id": name,
        "execution_timestamp": execution.started,
        "benchmark_result": _benchmark_result(result, trial, execution),
        "benchmark_info": _given(info),
        "setup_info": {},
        "ml_framework_info": _framework(result, execution, flags),
        "system_info": _system(result, flags),
        "process_info": {
            name: max((sample[key] for sample in execution.usage), default=None)
            for name, key in columns.items()
        },
    }
    return dict(in_each_text(summary, lambda _, text: scrub(text, {})))


def _benchmark_result(result: Result, trial: int, execution: Execution) -> Document:
    method = result.params.get("method")
    # JSON has no NaN, and a dashboard's parser would refuse the whole column.
    reports = json.loads(execution.reports or "[]", parse_constant=lambda _: None)
    report = main_report(reports, str(method)) if reports else {"wall_time": -1}
    return (
        {"wall_time": execution.seconds, "extras": [], "metrics": []}
        | report
        | {
            "name": f"{result.benchmark}.{method}" if method else result.benchmark,
            "succeeded": bool(reports) and not execution.is_wrong,
            "trial_id": trial,
        }
    )


def _framework(result: Result, execution: Execution, flags: Flags) -> Document:
    used = [name for name in FRAMEWORKS if FRAMEWORKS[name].MODULE in execution.frameworks]
    name = used[0] if len(used) == 1 else "tensorflow"
    return {
        "name": name,
        "version": framework_version(result, name),
        "build_version": execution.frameworks.get(FRAMEWORKS[name].MODULE),
    } | _given({"build_label": flags.ml_framework_build_label})


def _system(result: Result, flags: Flags) -> Document:
    hardware = result.provenance.hardware if result.provenance else describe_hardware([])
    sockets = Path("/sys/devices/system/cpu").glob("cpu*/topology/physical_package_id")
    return _given(
        {
            "platform_name": flags.platform_name,
            "system_name": flags.system_name,
            "accelerator_model": next(iter(hardware.gpus), None),
            "accelerator_count": len(hardware.gpus) or None,
            "accelerator_driver_version": hardware.driver,
            "cpu_model": hardware.cpu,
            "physical_cpu_count": psutil.cpu_count(logical=False),
            "logical_cpu_count": psutil.cpu_count(),
            "cpu_socket_count": len({file.read_text() for file in sockets}) or None,
            "hostname": node_name(),
        }
    )


def _repositories(result: Result, flags: Flags) -> Document:
    commits = result.provenance.commits if result.provenance else {}
    found = {name: commit.model_dump() for name, commit in commits.items()}
    questions = {
        "url": ["config", "remote.origin.url"],
        "branch": ["rev-parse", "--abbrev-ref", "HEAD"],
        "hash": ["rev-parse", "HEAD"],
    }
    for name in cached_repositories(flags):
        folder = site_packages(flags) / name
        try:
            found[name] = {key: git(folder, *asked).strip() for key, asked in questions.items()}
        except StepFailed:
            found[name] = {}
    return found


def _given(fields: Document) -> Document:
    return {key: value for key, value in fields.items() if value is not None}
