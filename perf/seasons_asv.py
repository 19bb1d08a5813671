"""`asv continuous --factor 1.03` on the seasons of `perf.seasons`, with the same variables.

ASV names a virtual environment with `asv`, `numpy` and `wheel`. Each night's commit is set against
the night before's. By default it gets only the first seed's callables and commands, as it is slow.

Nothing is built or installed: the benchmarks import the library from asv's own checkout, and
asv's environment, which is made before the second night, borrows its packages from ASV. So asv
needs no network, and its seconds are nearly all measuring. It times a command as a call of
`subprocess`. It takes no samples of a number that a program prints, so it is given that
case's wall time, with the start-up allowed for as in the other commands.
"""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from perf import Figure
from perf._nights import Json, RunFailed
from perf._season_cases import CASES, Case
from perf._season_plan import Night
from perf._season_play import play_and_score

VERDICTS = {"+": "regression", "-": "improvement"}
# A row of the table of changes: its mark, its ratio and its case.
ROW = re.compile(r"^\| ([+-]) +\|.*\| +([\d.]+) +\| cases\.(\w+)\.time_it +\|$", re.MULTILINE)
PREAMBLE = """\
import os
import subprocess
import sys

CHECKOUT = os.path.join(os.environ["ASV_ENV_DIR"], "project")
sys.path.insert(0, CHECKOUT)
"""
CALLABLE = """

class {name}:
    def setup(self):
        from library.calls import step

        self.call = step(**{params!r})

    def time_it(self):
        self.call()
"""
COMMAND = """

class {name}:
    def time_it(self):
        subprocess.check_output(["bash", "-c", {command!r}], cwd=CHECKOUT)
"""


class Asv:
    def __init__(self, folder: Path, repository: Path, cases: list[Case]) -> None:
        self._folder = folder
        self._metrics = {case.name: case.metric for case in cases}
        self._venv = Path(os.environ["ASV"]).resolve()
        configuration = {
            "version": 1,
            "project": "library",
            "repo": str(repository),
            "branches": ["main"],
            "environment_type": "virtualenv",
            "build_command": [],
            "install_command": [],
            "uninstall_command": [],
        }
        (folder / "asv.conf.json").write_text(json.dumps(configuration, indent=1))
        (folder / "benchmarks").mkdir()
        (folder / "benchmarks/__init__.py").touch()
        classes = [
            (COMMAND if "command" in case.benchmark else CALLABLE).format(
                name=case.name, **case.benchmark
            )
            for case in cases
        ]
        (folder / "benchmarks/cases.py").write_text(PREAMBLE + "".join(classes))

    def measure(self, night: Night) -> Json:
        started = time.perf_counter()
        if night.number == 1:  # there is no earlier commit to compare with
            for arguments in (["machine", "--yes"], ["check"]):  # which makes the environment
                done = self._asv(*arguments)
                if done.returncode:
                    raise RuntimeError(done.stdout[-3000:])
            return {"seconds": time.perf_counter() - started, "cases": {}}
        done = self._asv("continuous", "--factor", "1.03", "main~1", "main")
        seconds = time.perf_counter() - started
        (self._folder / f"night-{night.number}.log").write_text(done.stdout)
        # Its exit status is 1 for a regression and for an error alike.
        if "SIGNIFICANTLY" not in done.stdout:
            raise RunFailed(done.stdout[-3000:])
        cases = {}
        for mark, ratio, name in ROW.findall(done.stdout):
            claim = {
                "verdict": VERDICTS[mark],
                "metric": self._metrics[name],
                "ratio": float(ratio),
            }
            cases[name] = {"claims": [claim]}
        if "HAVE CHANGED" in done.stdout and not cases:
            raise RunFailed(f"its table could not be read: {done.stdout[-3000:]}")
        return {"seconds": seconds, "cases": cases}

    def _asv(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        [packages] = self._venv.glob("lib/python*/site-packages")
        variables = os.environ | {
            "HOME": str(self._folder),  # for .asv-machine.json, and virtualenv's cache
            "XDG_CACHE_HOME": str(self._folder / "cache"),
            "XDG_DATA_HOME": str(self._folder / "data"),
            "PATH": f"{self._venv / 'bin'}:{os.environ['PATH']}",
            "ASV_PYTHONPATH": str(packages),
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
        }
        return subprocess.run(
            [self._venv / "bin/asv", *arguments],
            cwd=self._folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )


def figures(scratch: Path) -> Iterator[Figure]:
    if not os.environ.get("ASV"):
        yield Figure("asv continuous", "not run", "set ASV to a venv with asv, numpy and wheel")
        return
    commands = [case._replace(metric="wall_time") for case in CASES["commands"]]
    kinds = {"callables": CASES["callables"], "commands": commands}
    yield from play_and_score("asv", Asv, scratch, seeds="101", nights=18, kinds=kinds)
