"""PerfZero's flags as a suite."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import CommonFlags, Translation
from benchmark_ops.compat.documents import parse_json
from benchmark_ops.compat.environments import environment_for
from benchmark_ops.errors import BadInput
from benchmark_ops.runtime.machine.gpus import visible_gpus
from benchmark_ops.schema.yaml_file import MAX_DEPTH, Place
from benchmark_ops.worker.python.targets import FILTER

SUITE, ENVIRONMENT = "perfzero", "tensorflow"
LABELS = ("ml_framework_build_label", "execution_label", "platform_name", "system_name")

_FLAG_OF_KEY = {
    "python": "benchmark_methods",
    "methods": "benchmark_methods",
    "name": "benchmark_methods",
    "params": "perfzero_constructor_args",
    "matrix": "perfzero_constructor_args",
    "class_type": "benchmark_class_type",
    "repositories": "git_repos",
    "profiler_windows": "profiler_enabled_time",
    "scratch_url": "scratch_gcs_url",
    "tpu": "tpu_parameters",
    "trials": "benchmark_num_trials",
}
_HAS_TENSORFLOW = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('tensorflow'))"


@dataclass(frozen=True)
class Flags(CommonFlags):
    benchmark_methods: list[str] | None = None
    benchmark_num_trials: int = 1
    benchmark_class_type: str | None = None
    perfzero_constructor_args: str = ""
    git_repos: str | None = None
    python_path: str | None = None
    use_cached_site_packages: bool = False
    workspace: str = "workspace"
    root_data_dir: str = "/data"
    data_downloads: str | None = None
    gcs_downloads: str | None = None
    ml_framework_build_label: str | None = None
    execution_label: str | None = None
    platform_name: str | None = None
    system_name: str | None = None
    execution_id: str | None = None
    output_gcs_url: str | None = None
    scratch_gcs_url: str | None = None
    bigquery_project_name: str | None = None
    bigquery_dataset_table_name: str | None = None
    result_upload_methods: str | None = None
    profiler_enabled_time: str | None = None
    tpu_parameters: str | None = None
    gcloud_key_file_url: str = ""
    debug: bool = False
    python: str | None = None
    timeout: str = "24h"


def to_suite(flags: Flags) -> Translation:
    if flags.gcloud_key_file_url:
        raise BadInput(
            "--gcloud_key_file_url: no key is fetched; set GOOGLE_APPLICATION_CREDENTIALS to the "
            "key's file, or use the machine's own service account"
        )
    options = {
        "class_type": flags.benchmark_class_type,
        "root_data_dir": flags.root_data_dir,
        "tpu": _tpu(_json_object(flags, "tpu_parameters")),
        "output_dir": str(output_folder(flags)),
        "execution_id": flags.execution_id or None,
        "scratch_url": flags.scratch_gcs_url or None,
        "profiler_windows": flags.profiler_enabled_time or None,
    }
    gpus = len(visible_gpus())
    benchmarks = [
        {
            "name": owner,
            "python": owner,
            "perfzero": options | {"methods": methods},
            "environment": ENVIRONMENT,
            "params": _json_object(flags, "perfzero_constructor_args"),
            "resources": {"gpus": gpus},
            "trials": flags.benchmark_num_trials,
            "timeout": flags.timeout,
        }
        for owner, methods in _methods_by_class(flags.benchmark_methods or []).items()
    ]
    environment = environment_for("tensorflow", flags.python or _python_at_hand(), bool(gpus))
    labels = {name: getattr(flags, name) for name in LABELS}
    suite = {
        "name": SUITE,
        "labels": {name: text for name, text in labels.items() if text},
        "environments": {ENVIRONMENT: environment | _code(flags)},
        "benchmarks": benchmarks,
    }
    return Translation(suite, _flag_at)


def _flag_at(place: Place) -> str:
    flags = [flag for key, flag in _FLAG_OF_KEY.items() if key in place]
    flag = flags[0] if flags else place[-1]
    if flag == "perfzero_constructor_args" and len(place) > 3:
        return f"--{flag}: {place[3]}"
    return f"--{flag}"


def output_folder(flags: Flags) -> Path:
    return Path(flags.workspace, "output").absolute()


def site_packages(flags: Flags) -> Path:
    return Path(flags.workspace, "site-packages").absolute()


def listed(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def class_and_method(name: str) -> tuple[str, str]:
    if not (found := re.fullmatch(rf"([\w.]+?\.\w+)[.:]({FILTER}.*|\w+)", name)):
        raise ValueError(f"{name!r} is not module.Class.method or module.Class.{FILTER}REGEX")
    return found[1], found[2]


def repositories_in(flags: Flags) -> dict[str, dict[str, str]]:
    repositories = {}
    for entry in listed(flags.git_repos):
        parts = entry.split(";")
        name = re.split("[/:]", parts[0].rstrip("/"))[-1].removesuffix(".git")
        if len(parts) > 3 or name in repositories:
            raise BadInput(f"--git_repos: give each once, as URL[;BRANCH[;HASH]] (at {name})")
        given = zip(("url", "branch", "commit"), parts, strict=False)
        repositories[name] = {key: text for key, text in given if text}
    return repositories


def cached_repositories(flags: Flags) -> list[str]:
    """Return the repositories that are used as they lie in the workspace, edits and all."""
    return [
        name
        for name, repository in repositories_in(flags).items()
        if flags.use_cached_site_packages
        and "commit" not in repository
        and (site_packages(flags) / name).is_dir()
    ]


def _methods_by_class(given: list[str]) -> dict[str, list[str]]:
    by_class: dict[str, list[str]] = {}
    for text in given:
        # A comma inside a filter's braces or brackets is the filter's.
        for name in filter(None, map(str.strip, re.split(r",(?![^{\[]*[}\]])", text))):
            try:
                owner, method = class_and_method(name)
            except ValueError as error:
                raise BadInput(f"--benchmark_methods: {error}") from None
            by_class.setdefault(owner, []).append(method)
    if not by_class:
        raise BadInput("give --benchmark_methods, such as my_benchmarks.Resnet50.benchmark_1_gpu")
    return by_class


def _code(flags: Flags) -> dict[str, Any]:
    cached = cached_repositories(flags)
    fetched = repositories_in(flags)
    for name in cached:
        del fetched[name]
    paths = []
    for folder in listed(flags.python_path):
        if folder.split("/")[0] in fetched:
            paths.append(folder)
        else:
            paths.append(str(site_packages(flags) / folder))
    return {"repositories": fetched, "python_path": paths}


def _json_object(flags: Flags, name: str) -> dict[str, Any]:
    value = parse_json(getattr(flags, name) or "{}", f"--{name}", MAX_DEPTH)
    if not isinstance(value, dict):
        raise BadInput(f"--{name} should be a JSON object")
    return value


def _tpu(parameters: dict[str, Any]) -> Any:
    if parameters and str(parameters.get("using_prestarted_tpu")).lower() != "true":
        raise BadInput(
            "--tpu_parameters: no TPU is created or deleted; start one with gcloud, and pass "
            '{"name": "NAME", "using_prestarted_tpu": "true"}'
        )
    return parameters.get("name")


def _python_at_hand() -> str | None:
    """Return an interpreter that has TensorFlow, as PerfZero ran in one."""
    for python in filter(None, [shutil.which("python3"), sys.executable]):
        if not subprocess.run([python, "-c", _HAS_TENSORFLOW], check=False).returncode:
            return python
    return None
