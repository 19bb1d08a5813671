"""The environment for a tool whose flags name only a framework."""

import re
from pathlib import Path
from typing import Any

from benchmark_ops.records import Result
from benchmark_ops.worker.frameworks import FRAMEWORKS


def interpreter(python: str) -> str:
    """Return a path from the caller's folder, or else a name to look for on PATH."""
    return str(Path(python).absolute()) if "/" in python else python


def environment_for(framework: str, python: str | None, on_gpu: bool) -> dict[str, Any]:
    if python:
        return {"framework": framework, "python": interpreter(python)}
    return {"framework": framework, **FRAMEWORKS[framework].default_environment(on_gpu)}


def framework_packages(result: Result, framework: str) -> dict[str, str]:
    """Return the installed packages that provide the framework, with their versions."""
    if not result.provenance:
        return {}
    pattern = FRAMEWORKS[framework].DISTRIBUTIONS
    packages = result.provenance.packages
    return {name: version for name, version in packages.items() if re.fullmatch(pattern, name)}


def framework_version(result: Result, framework: str) -> str | None:
    versions = framework_packages(result, framework).values()
    return next(iter(versions), None)
