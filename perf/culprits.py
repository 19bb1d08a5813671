"""A night's search for the culprit in seeded histories, and `asv find` with the same time.

Each history has 8 to 64 commits after its first, a slowdown of 5 to 50% in one function, and one
commit that does not import. That one is neither the fault nor its parent, which no search could
tell apart. SEEDS is such as 100-119. ASV names a virtual environment with `asv` and `wheel`.
"""

import math
import os
import random
import re
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from perf import Figure
from perf._asv import call_asv, set_up_asv
from perf._faulty_library import WORK, Library
from perf._nights import run_night

SUITE: dict[str, object] = {
    "name": "faulty",
    "environments": {"default": {"repositories": {"library": {"url": "."}}}},
}
ASV_BENCHMARK = """import os
import sys

sys.path.insert(0, os.path.join(os.environ["ASV_ENV_DIR"], "project"))


class Step:
    rounds = 1
    repeat = (10, 1_000_000, {seconds})

    def setup(self):
        import library

        self.step = library.step

    def time_it(self):
        self.step()
"""
ASV_OVERHEAD = 1.0  # seconds for a commit, beyond its samples


class Outcome(NamedTuple):
    seconds: float
    commit: str  # "right", "wrong" or "none"
    has_function: bool = False


def figures(scratch: Path) -> Iterator[Figure]:
    first, last = map(int, os.environ.get("SEEDS", "100-119").split("-"))
    ours, theirs = [], []
    for seed in range(first, last + 1):
        folder, draw = scratch / str(seed), random.Random(seed)
        library = Library(folder / "library", draw, SUITE)
        run_night(library.folder / "suite.yaml", folder / "store")
        count = round(8 * 8 ** draw.random())
        share, function = 0.05 * 10 ** draw.random(), draw.choice(list(WORK))
        fault = _add_commits(library, draw, count, function, share)
        ours.append(_our_outcome(library, folder / "store", fault, function))
        outcomes = f"ours {ours[-1].commit} in {ours[-1].seconds:.0f} s"
        outcomes += ", with the function" if ours[-1].has_function else ", without the function"
        if os.environ.get("ASV"):
            theirs.append(_asv_outcome(library, folder / "asv", count, fault, ours[-1].seconds))
            outcomes += f"; asv {theirs[-1].commit} in {theirs[-1].seconds:.0f} s"
        yield Figure(f"seed {seed}", outcomes, f"{count} commits, {share:+.0%} in {function}")
    for name, target in (("right", "19 of 20"), ("wrong", "none")):
        yield Figure(f"{name} commits", _count(ours, name), f"asv {_count(theirs, name)}", target)
    named = sum(outcome.has_function for outcome in ours)
    yield Figure("the function in the first three", str(named), f"of {len(ours)}", "17 of 20")
    yield Figure("the whole command", _times(ours), f"asv {_times(theirs)}")


def _add_commits(
    library: Library, draw: random.Random, count: int, function: str, share: float
) -> str:
    """Return the fault's hash."""
    fault = draw.randrange(count)
    broken = draw.choice([n for n in range(count - 1) if n not in (fault - 1, fault)])
    hashes = []
    for number in range(count):
        if number == fault:
            library.slow_down(function, share)
        hashes.append(library.commit(is_broken=number == broken))
    return hashes[fault]


def _our_outcome(library: Library, store: Path, fault: str, function: str) -> Outcome:
    summary, seconds, _ = run_night(library.folder / "suite.yaml", store)
    regressions = [change for change in summary["changes"] if change["verdict"] == "regression"]
    culprits = {change["culprit"] for change in regressions if change["culprit"]}
    names = [moved["name"] for change in regressions for moved in change["functions"][:3]]
    return Outcome(seconds, _judged(culprits, fault), f"library.{function}" in names)


def _asv_outcome(library: Library, folder: Path, count: int, fault: str, seconds: float) -> Outcome:
    commits_measured = math.log2(count) + 2
    each = max(seconds / commits_measured - ASV_OVERHEAD, 0.5)
    folder.mkdir()
    set_up_asv(folder, library.folder, ASV_BENCHMARK.format(seconds=each))
    started = time.perf_counter()
    done = call_asv(folder, "find", "main", "cases.Step.time_it")  # `A..B` would leave A out
    seconds = time.perf_counter() - started
    found = re.findall(r"Greatest regression found: (\w+)", done.stdout)
    return Outcome(seconds, _judged({library.git("rev-parse", short) for short in found}, fault))


def _judged(named: set[str], fault: str) -> str:
    if not named:
        return "none"
    return "right" if named == {fault} else "wrong"


def _count(outcomes: list[Outcome], name: str) -> str:
    return f"{sum(outcome.commit == name for outcome in outcomes)} of {len(outcomes)}"


def _times(outcomes: list[Outcome]) -> str:
    seconds = [outcome.seconds for outcome in outcomes]
    return f"median {median(seconds):.0f} s, {sum(seconds):.0f} s in all" if seconds else "not run"
