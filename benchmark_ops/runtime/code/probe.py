"""Asks an interpreter what it has installed and where it finds modules, without importing any."""

import json
import os
import subprocess
from typing import NamedTuple

from benchmark_ops.errors import StepFailed
from benchmark_ops.redaction import last_part
from benchmark_ops.runtime.processes.worker_process import LAUNCHER, process_variables

_PROBE_SECONDS = 600


class Probe(NamedTuple):
    version: str
    import_path: list[str]
    modules: dict[str, list[str]]  # each one's file, or a namespace package's folders

    def installed(self) -> tuple[str, ...]:
        """Return each package as NAME-VERSION, as it is now. Python is among them."""
        found = {f"python-{self.version}"}
        for folder in filter(os.path.isdir, self.import_path):
            names = (name.rpartition(".") for name in os.listdir(folder))  # noqa: PTH208
            found.update(stem for stem, _, end in names if "-" in stem and end.endswith("-info"))
        return tuple(sorted(name for name in found if not name.startswith("benchmark_ops-")))


def probe(python: str, variables: dict[str, str], modules: set[str]) -> Probe:
    """Return what `python` finds with no working folder. Its standard library is left out."""
    try:
        done = subprocess.run(
            [python, LAUNCHER, "probe:describe"],
            cwd=os.sep,
            env=process_variables(variables),
            input=json.dumps(sorted(modules)),
            capture_output=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise StepFailed(f"{python} did not start in {_PROBE_SECONDS} s") from None
    # A start-up hook may print too.
    answers = [line for line in done.stdout.splitlines() if line.startswith('{"version"')]
    if not answers:
        raise StepFailed(f"{python} could not start: {last_part(done.stderr.strip(), 1000)}")
    return Probe(**json.loads(answers[-1]))
