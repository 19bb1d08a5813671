"""Runs uv, with pip's settings."""

import logging
import os
import subprocess
from pathlib import Path

from uv import find_uv_bin

from benchmark_ops.errors import StepFailed
from benchmark_ops.redaction import last_part

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_NOTICES = 10
_LONGEST_ERROR = 1000  # characters from the end of uv's output, where it gives the cause
_PIP_SETTINGS = {
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
}


def _uv_variables(index: str | None) -> dict[str, str]:
    """Return our own variables, with pip's settings translated for uv."""
    variables = {
        uv_name: os.environ[pip_name]
        for pip_name, uv_name in _PIP_SETTINGS.items()
        if pip_name in os.environ
    }
    if links := variables.get("UV_FIND_LINKS"):
        variables["UV_FIND_LINKS"] = ",".join(links.split())  # pip parts them by spaces
    variables |= {"UV_PYTHON_DOWNLOADS": "manual", **os.environ}
    if index:  # not an argument, which other users could read
        variables["UV_INDEX"] = f"{index} {variables.get('UV_INDEX', '')}".strip()
    return variables


def uv(arguments: list[str], folder: Path, stdin: str = "", index: str | None = None) -> str:
    """Return what uv prints, or raise `StepFailed`."""
    variables = _uv_variables(index)
    command = [find_uv_bin(), "--color", "never", *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as process:
        unsent: str | None = stdin
        while process.returncode is None:
            try:
                output, errors = process.communicate(unsent, timeout=_SECONDS_BETWEEN_NOTICES)
            except subprocess.TimeoutExpired:
                unsent = None
                log.info("uv is still downloading or installing")
    if process.returncode:
        raise StepFailed(f"uv failed: {' '.join(last_part(errors, _LONGEST_ERROR).split())}")
    return output
