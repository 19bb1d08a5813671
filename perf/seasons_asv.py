"""`asv continuous --factor 1.03` on the seasons of `perf.seasons`, with the same variables.

ASV names a virtual environment with `asv`, `numpy` and `wheel`. Each night's commit is set against
the night before's. By default it gets only the first seed's callables and commands, as it is slow.

Nothing is built or installed: the benchmarks import the library from asv's own checkout, and
asv's environment, which is made before the second night, borrows its packages from ASV. So asv
needs no network, and its seconds are nearly all measuring. It times a command as a call of
`subprocess`. It takes no samples of a number that a program prints, so it is given that
case's wall time, with the start-up allowed for as in the other commands.
"""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from perf import Figure
from perf._asv import call_asv, set_up_asv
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
        self._folder, self._repository = folder, repository
        self._metrics = {case.name: case.metric for case in cases}
        classes = [
            (COMMAND if "command" in case.benchmark else CALLABLE).format(
                name=case.name, **case.benchmark
            )
            for case in cases
        ]
        self._source = PREAMBLE + "".join(classes)

    def measure(self, night: Night) -> Json:
        started = time.perf_counter()
        if night.number == 1:  # there is no earlier commit to compare with
            set_up_asv(self._folder, self._repository, self._source)
            return {"seconds": time.perf_counter() - started, "cases": {}}
        done = call_asv(self._folder, "continuous", "--factor", "1.03", "main~1", "main")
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


def figures(scratch: Path) -> Iterator[Figure]:
    if not os.environ.get("ASV"):
        yield Figure("asv continuous", "not run", "set ASV to a venv with asv, numpy and wheel")
        return
    commands = [case._replace(metric="wall_time") for case in CASES["commands"]]
    kinds = {"callables": CASES["callables"], "commands": commands}
    yield from play_and_score("asv", Asv, scratch, seeds="101", nights=18, kinds=kinds)
