"""A seeded library in git, whose step is five kinds of work, each in a function of its own.

A function's time is proportional to a count in its source, so a commit's slowdown is known.
"""

import json
import random
import subprocess
import timeit
from pathlib import Path

STEP_SECONDS = 0.002
HEADER = """import json
import re

WORDS = [f"Word{number % 97}" for number in range(40)]
TEXT = " ".join(WORDS)
PATTERN = re.compile(r"\\d+")
"""
WORK = {
    "tokenize": "[word.lower() for word in TEXT.split()]",
    "search": "PATTERN.findall(TEXT)",
    "rank": "sorted(WORDS, key=len, reverse=True)",
    "encode": "json.dumps(WORDS)",
    "score": "sum(number * number % 7 for number in range(60))",
}
FUNCTION = "\n\ndef {name}():\n    for _ in range({count}):\n        {work}\n"
BENCHMARK = "import library\n\n\ndef step():\n    return library.step\n"
_CALLS = 100


class Library:
    def __init__(self, folder: Path, draw: random.Random, suite: dict[str, object]) -> None:
        self.folder = folder
        weights = {name: draw.uniform(1, 4) for name in WORK}
        self._seconds = _seconds_of_work()
        self._counts = {
            name: round(STEP_SECONDS * weight / sum(weights.values()) / self._seconds[name])
            for name, weight in weights.items()
        }
        self._helpers = 0
        folder.mkdir(parents=True)
        (folder / "bench.py").write_text(BENCHMARK)
        benchmarks = [{"name": "step", "python": "bench.step"}]
        (folder / "suite.yaml").write_text(json.dumps({"benchmarks": benchmarks, **suite}))
        self.git("init", "--initial-branch=main")
        self.first = self.commit()

    def slow_down(self, function: str, share: float) -> None:
        """From the next commit on, the function adds this share to the whole step."""
        self._counts[function] += round(share * STEP_SECONDS / self._seconds[function])

    def commit(self, is_broken: bool = False) -> str:
        """Return the hash of a new commit. Each also adds a function that nothing calls."""
        self._helpers += 1
        parts = [HEADER, "import missing_module\n" if is_broken else ""]
        parts += [f"\n\ndef helper_{n}():\n    return {n}\n" for n in range(self._helpers)]
        for name, count in self._counts.items():
            parts.append(FUNCTION.format(name=name, count=count, work=WORK[name]))
        parts += ["\n\ndef step():\n", *(f"    {name}()\n" for name in WORK)]
        (self.folder / "library.py").write_text("".join(parts))
        self.git("add", ".")
        self.git("commit", "-m", f"Change {self._helpers}")
        return self.git("rev-parse", "HEAD")

    def git(self, *arguments: str) -> str:
        author = ["-c", "user.name=perf", "-c", "user.email=perf@example.org"]
        command = ["git", "-C", str(self.folder), *author, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def _seconds_of_work() -> dict[str, float]:
    """In turns and at their quickest, since the machine's speed changes from moment to moment."""
    timers = {name: timeit.Timer(work, HEADER) for name, work in WORK.items()}
    rounds = [{name: timer.timeit(_CALLS) for name, timer in timers.items()} for _ in range(100)]
    return {name: min(times[name] for times in rounds) / _CALLS for name in WORK}
