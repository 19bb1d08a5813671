"""`compare --base` at its defaults, on seeded branches that are 6% slower or harmless."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from perf import TOOL, Figure
from perf._faulty_library import WORK, Library

BRANCHES = {"6% slower": (0.06, 3), "harmless": (0, 0)}  # each with its right exit status


def figures(scratch: Path) -> Iterator[Figure]:
    first, last = map(int, os.environ.get("SEEDS", "100-109").split("-"))
    for name, (share, right_status) in BRANCHES.items():
        statuses, seconds = [], []
        for seed in range(first, last + 1):
            draw = random.Random(seed)
            library = Library(scratch / f"{share}-{seed}", draw, {"name": "branch"})
            library.git("switch", "-c", "feature")
            library.slow_down(draw.choice(list(WORK)), share)
            library.commit()
            command = [TOOL, "compare", "suite.yaml", "--base=main", f"--store={scratch}/store"]
            started = time.perf_counter()
            done = subprocess.run(command, cwd=library.folder, capture_output=True, check=False)
            seconds.append(time.perf_counter() - started)
            statuses.append(done.returncode)
        right = f"{statuses.count(right_status)} of {len(statuses)} right"
        times = f"median {median(seconds):.1f} s, longest {max(seconds):.1f} s"
        yield Figure(name, f"{right}, {times}", f"exit statuses {statuses}", "all, in 30 s")
