"""A seeded sample of NumPy's own asv benchmarks, through `compare` and through `asv continuous`.

NUMPY_BENCHMARKS names benchmarks/benchmarks in NumPy's source, and ASV a virtual environment with
asv. SEED and CASES choose the sample, and OUTCOMES keeps each tool's rows.
"""

import json
import math
import os
import random
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from uv import find_uv_bin

from benchmark_ops.compat.importing.files import read
from perf import TOOL, Figure, quietly
from perf._asv import call_asv, set_up_asv
from perf._nights import Json

BUILDS = {"old": "2.4.6", "new": "2.5.5", "copy": "2.5.5"}
DIFFERENT = ("regression", "improvement")
LARGE = 1.1  # asv's default factor


class AsvRun(NamedTuple):
    values: dict[str, dict[str, float]]  # by build and case
    different: set[str]
    seconds: float


class Setting:
    """Each build is a folder with NumPy in it, which both tools put first on the import path."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.folder = scratch, scratch / "work"
        self.folder.mkdir()
        python = str(Path(os.environ["ASV"], "bin/python"))
        repository = scratch / "repository"
        git = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.org"]
        quietly("git", "init", "-b", "main", repository)
        self.commits, environments = {}, {}
        for name, version in BUILDS.items():
            packages = scratch / name
            install = ["pip", "install", "--compile-bytecode", "--link-mode=copy", "-p", python]
            quietly(find_uv_bin(), *install, "--target", packages, f"numpy=={version}", "packaging")
            (repository / "build.pth").write_text(f"import sys; sys.path.insert(0, '{packages}')\n")
            quietly(*git, "add", "--all")
            quietly(*git, "commit", "-m", name)
            self.commits[name] = quietly(*git, "rev-parse", "HEAD").strip()
            environments[name] = {"python": python, "python_path": [str(packages)]}
        copy = (
            "import shutil, site; shutil.copy('{build_dir}/build.pth', site.getsitepackages()[0])"
        )
        benchmarks = Path(os.environ["NUMPY_BENCHMARKS"])
        set_up_asv(self.folder, repository, benchmarks, install_command=[f'python -c "{copy}"'])
        (ours := scratch / "suite").mkdir()
        shutil.copytree(benchmarks, ours / "benchmarks")
        self.file = ours / "suite.yaml"
        benchmark: Json = {"name": "numpy", "asv": "benchmarks", "environment": "new"}
        suite = {"name": "numpy", "environments": environments, "benchmarks": [benchmark]}
        self.file.write_text(json.dumps(suite))
        self.cases = benchmark["cases"] = self._sample()
        self.file.write_text(json.dumps(suite))

    def compare(self, baseline: str, candidate: str) -> tuple[dict[str, Json], float]:
        started = time.perf_counter()
        sides = f"--baseline={baseline}", f"--candidate={candidate}", "--json"
        out = quietly(TOOL, "compare", self.file, *sides, self._store, check=False)
        self._keep(f"ours-{baseline}-{candidate}.json", out)
        rows = {row["params"]["case"]: row for row in json.loads(out)["comparisons"]}
        return rows, time.perf_counter() - started

    def continuous(self, baseline: str, candidate: str, *flags: str) -> AsvRun:
        for file in self.folder.glob("results/*/*-*.json"):
            file.unlink()
        chosen = [f"--bench=^{re.escape(case)}$" for case in self.cases]
        commits = self.commits[baseline], self.commits[candidate]
        started = time.perf_counter()
        out = call_asv(self.folder, "continuous", *chosen, *flags, *commits).stdout
        seconds = time.perf_counter() - started
        self._keep(f"asv-{baseline}-{candidate}.txt", out)
        values = {name: self._values_of(name) for name in (baseline, candidate)}
        self._keep(f"asv-{baseline}-{candidate}.json", json.dumps(values))
        different = re.findall(r"^\| [+-] .*\| (\S.*?) *\|$", out, re.MULTILINE)
        return AsvRun(values, set(different), seconds)

    @property
    def _store(self) -> str:
        return f"--store={self.scratch}/store"

    def _sample(self) -> list[str]:
        """Return one set of params for each of some benchmarks, so that no large grid prevails."""
        plan = json.loads(quietly(TOOL, "plan", self.file, "--json", self._store))
        by_benchmark: dict[str, list[str]] = {}
        for case in plan["cases"]:
            name = case["params"]["case"]
            if ".time_" in name:
                by_benchmark.setdefault(name.partition("(")[0], []).append(name)
        draw = random.Random(int(os.environ.get("SEED", 102)))
        chosen = draw.sample(sorted(by_benchmark), int(os.environ.get("CASES", 105)))
        return [draw.choice(by_benchmark[name]) for name in chosen]

    def _values_of(self, build: str) -> dict[str, float]:
        [file] = self.folder.glob(f"results/*/{self.commits[build][:8]}-*.json")
        results = [old.result for old in read(file) or [] if old.result.status == "ok"]
        return {str(it.params["case"]): it.metrics["step_time"].value or 0 for it in results}

    def _keep(self, name: str, text: str) -> None:
        Path(os.environ.get("OUTCOMES", self.scratch), name).write_text(text)


def figures(scratch: Path) -> Iterator[Figure]:
    if not {"ASV", "NUMPY_BENCHMARKS"} <= os.environ.keys():
        yield Figure("not run", "it needs asv and NumPy's source", "set ASV and NUMPY_BENCHMARKS")
        return
    setting = Setting(scratch)
    count = len(setting.cases)
    rows, seconds = setting.compare("old", "new")
    theirs = setting.continuous("old", "new")
    times = f"{seconds / count:.2f} s a case", f"asv {theirs.seconds / count:.2f} s", "3 s"
    yield Figure(f"{count} cases, two releases", *times)
    yield Figure("verdicts", _counts(rows), f"asv calls {len(theirs.different)} at 10%")
    yield _agreement_of_verdicts(rows, theirs)

    copies, seconds = setting.compare("new", "copy")
    rounds = max(2, math.ceil(2 * seconds / theirs.seconds))  # so that it has our time at least
    again = setting.continuous("new", "copy", "--factor=1.03", f"--attribute=rounds={rounds}")
    called = f"asv calls {len(again.different)}, in {rounds} rounds and {again.seconds:.0f} s"
    yield Figure("two copies", f"{_counts(copies)}, in {seconds:.0f} s", called, "1% different")

    ours = {case: row["candidate_value"] for case, row in rows.items() if row["candidate_value"]}
    own_noise = _spread(again.values["new"], theirs.values["new"])
    yield Figure("values over asv's", _spread(ours, theirs.values["new"]), f"its own {own_noise}")


def _counts(rows: dict[str, Json]) -> str:
    counts = Counter(row["verdict"] for row in rows.values())
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def _agreement_of_verdicts(rows: dict[str, Json], theirs: AsvRun) -> Figure:
    old, new = theirs.values.values()
    large = [
        case
        for case, row in rows.items()
        if row["verdict"] in DIFFERENT and not 1 / LARGE < row["ratio"] < LARGE and case in old
    ]
    alike = sum((rows[case]["ratio"] > 1) == (new[case] > old[case]) for case in large)
    return Figure("our changes of 10% or more", str(len(large)), f"asv's sign agrees in {alike}")


def _spread(values: dict[str, float], others: dict[str, float]) -> str:
    ratios = [values[case] / others[case] for case in values.keys() & others.keys()]
    off = sorted(abs(math.log(ratio)) for ratio in ratios)
    half, most = (math.expm1(off[int(share * len(off))]) for share in (0.5, 0.9))
    return f"median {median(ratios):.3f}, half within {half:.1%}, nine in ten within {most:.1%}"
