"""Runs git."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark_ops.errors import StepFailed
from benchmark_ops.redaction import last_part

_GIT_SECONDS = 1800


def git(folder: Path, *arguments: str, variables: dict[str, str] | None = None) -> str:
    """Return what git prints, or raise `StepFailed`."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"} | (variables or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_GIT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise StepFailed(f"git did not finish in {_GIT_SECONDS} s") from None
    if done.returncode:
        raise StepFailed(f"git failed: {' '.join(last_part(done.stderr, 1000).split())}")
    return done.stdout


@contextmanager
def cloned_history(url: str, folder: Path) -> Iterator[Path]:
    """Yield a temporary clone that has the commits, and none of their files."""
    with tempfile.TemporaryDirectory() as clone:
        git(folder, "clone", "--bare", "--filter=tree:0", "--", url, clone)
        yield Path(clone)
