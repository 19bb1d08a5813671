"""The git repository of a season, with one commit for each night."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from perf import quietly
from perf._season_cases import Case
from perf._season_plan import STALL_PERIOD, UNLUCKY_PERIOD, Cost, Night

SOURCE = Path(__file__).with_name("_library")
STARTUP_RUNS = 15
HELPER = '''

def clamp_{number}(value):
    """Return the value, or {number} if that is less."""
    return min(value, {number})
'''


class Repository:
    def __init__(self, folder: Path, cases: list[Case]) -> None:
        """Create the repository. Call this before the neighbours come, since it times commands."""
        self.folder = folder
        self._cases = cases
        self._library = folder / "library"
        shutil.copytree(SOURCE, self._library, ignore=shutil.ignore_patterns("__pycache__"))
        (self._library / "helpers.py").write_text('"""Helpers that no benchmark calls."""\n')
        (folder / ".gitignore").write_text("__pycache__/\n")
        if cases[0].padded:
            script = "from library import torch_padding\n\ntorch_padding.install()\n"
            (folder / "sitecustomize.py").write_text(script)
        self._write_costs({case.name: Cost() for case in cases})
        self.startup_shares = {case.name: self._startup_share(case) for case in cases}
        self._git("init", "--initial-branch", "main")

    def commit(self, night: Night) -> None:
        """Commit a harmless edit, together with the night's changes."""
        costs = {}
        for name, share in self.startup_shares.items():
            cost = night.costs[name]
            # The start-up cannot change, so the work changes by more than the whole is to.
            costs[name] = cost._replace(steady=cost.steady - share).times(1 / (1 - share))
        self._write_costs(costs)
        with (self._library / "helpers.py").open("a") as helpers:
            helpers.write(HELPER.format(number=night.number))
        self._git("add", ".")
        self._git("commit", "--message", f"Night {night.number}")

    def _write_costs(self, costs: dict[str, Cost]) -> None:
        lines = [
            f"STALL_PERIOD = {STALL_PERIOD}",
            f"UNLUCKY_PERIOD = {UNLUCKY_PERIOD}",
            f"FUNCTIONS = { {case.name: case.padded for case in self._cases if case.padded} }",
            "COSTS = {",
            *(f"    {name!r}: {tuple(cost)}," for name, cost in costs.items()),
            "}\n",
        ]
        (self._library / "costs.py").write_text("\n".join(lines))

    def _startup_share(self, case: Case) -> float:
        """Return the share of the case's time that is not the work that it counts."""
        if case.metric != "wall_time":
            return 0.0
        variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = ["bash", "-c", case.benchmark["command"]]
        shares = []
        for _ in range(STARTUP_RUNS):
            started = time.perf_counter()
            printed = subprocess.check_output(command, cwd=self.folder, env=variables)
            whole = time.perf_counter() - started
            shares.append(1 - float(printed.split()[1]) / whole)
        return median(shares)

    def _git(self, *arguments: str) -> None:
        author = ["-c", "user.name=Season", "-c", "user.email=season@example.com"]
        quietly("git", "-C", self.folder, *author, *arguments)
