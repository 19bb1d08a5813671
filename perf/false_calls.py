"""Nights of many operators whose build changes harmlessly, so that any call is false.

Operators are where a false call is likeliest, since a process's memory layout alone can move one by
a fifth. They run at the default number of threads. Every other night has a busy neighbour.
OUTCOMES keeps the store.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from perf import Figure
from perf._neighbours import neighbours
from perf._nights import run_night

NIGHTS = int(os.environ.get("NIGHTS", 10))
OPERATORS = os.environ.get("OPERATORS", "activation,broadcast").split(",")
CALLS = ("regression", "improvement", "shift")


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import supplied

    environment = supplied("pytorch")["pytorch"]
    benchmarks = [{"name": "operators", "operators": OPERATORS}]
    data = {"name": "unchanged", "environments": {"default": environment}, "benchmarks": benchmarks}
    file = scratch / "suite" / "suite.yaml"
    file.parent.mkdir()
    store = Path(os.environ.get("OUTCOMES", scratch)) / "false_calls"
    totals: Counter[str] = Counter()
    for night in range(NIGHTS):
        environment["env"] = {"BUILD_NUMBER": f"{night:03}"}
        file.write_text(json.dumps(data))
        with neighbours(["cpu bursts"] * (night % 2), str(night)):
            summary, seconds, _ = run_night(file, store)
        verdicts = Counter(change["verdict"] for change in summary["changes"])
        print(f"  night {night + 1}: {seconds:.0f} s, {dict(verdicts)}", flush=True)
        for change in summary["changes"]:
            if change["verdict"] in CALLS:
                print(f"    {change['params']} {change['metric']}: {change['explanation']}")
        if night:
            totals += verdicts
            totals["cases"] += len(summary["results"])
            totals["seconds"] += round(seconds)
            totals["fine"] += summary["judged_series"]
            totals["series"] += summary["judged_series"] + len(summary["coarse_series"])

    calls = sum(totals[verdict] for verdict in CALLS)
    machine = f"{totals['machine']} shifts of the machine"
    yield Figure("false calls", f"{calls} in {totals['cases']} case-nights", machine, "0")
    yield Figure("series judged finely", f"{totals['fine'] / totals['series']:.0%}", "of all")
    yield Figure("a case", f"{totals['seconds'] / totals['cases']:.1f} s", "for the whole command")
