"""Verdicts on seeded seasons of real commits, while busy neighbours come and go.

A season is the git history of a small library, with one commit and one `run` a night. Every commit
has a harmless edit, and some also change what a case costs. The true ratio is known like this:

- A callable repeats a fixed unit of work as often as the library's source says. A stall is more
  units in every fifth call, and "some trials" is more units in a random third of the processes.
  The truth for both is the ratio of mean times.
- A command does the same. Where its wall time is judged, the share that is start-up is measured
  before the season, and the count is set so that the whole moves by the planned ratio.
- For an operator's forward pass or a model's, the library's `sitecustomize` wraps the call, and
  spins afterwards for a multiple of the CPU time that the call took. That is exact on one thread,
  so these cases have one. With more, it is exact only while no thread waits for a core.

A call is false unless the case has truly moved that way by 2% since some night from its last call
on. So a late telling is not false, though it counts as a miss.

| Variable | Meaning | Default |
|---|---|---|
| SEEDS | Tune on 1 to 99 only. With none, what OUTCOMES holds is only scored | 101,102,103 |
| NIGHTS | In a season | 18 |
| KINDS | Each has seasons of its own | callables,commands,operators,model |
| CASES | Only the first so many of each kind | All |
| THREADS | For operators and the model | 1 |
| OUTCOMES | Keeps each season's record, logs and store. All that are there are scored | Scratch |
"""

import json
from collections.abc import Iterator
from pathlib import Path

from perf import Figure
from perf._nights import Json, run_night
from perf._season_cases import CASES, Case, suite_of
from perf._season_plan import Night
from perf._season_play import play_and_score


class BenchmarkOps:
    def __init__(self, folder: Path, repository: Path, cases: list[Case]) -> None:
        self._folder = folder
        self._metrics = {case.name: case.metric for case in cases}
        self._suite = folder / "suite" / "suite.yaml"
        self._suite.parent.mkdir()
        self._suite.write_text(json.dumps(suite_of(cases, repository), indent=1))

    def measure(self, night: Night) -> Json:
        summary, seconds, log = run_night(self._suite, self._folder / "store")
        (self._folder / f"night-{night.number}.log").write_text(log)
        cases = {}
        for result in summary["results"]:
            name = result["benchmark"]
            cases[name] = {
                "shown": result["metrics"][self._metrics[name]],
                "trials": result["trials"],
                "seconds": result["seconds"],
                "claims": [],
            }
        for change in summary["changes"]:
            cases[change["benchmark"]]["claims"].append(_claim(change))
        kept = ("run_id", "judged_series", "coarse_series", "unsettled", "confirm_seconds")
        return {"seconds": seconds, "cases": cases} | {key: summary.get(key) for key in kept}


def _claim(change: Json) -> Json:
    claim = {key: change[key] for key in ("verdict", "metric", "ratio", "evidence", "explanation")}
    if change["ratio"] and change["better"] == "higher":
        claim["ratio"] = 1 / change["ratio"]
    return claim


def figures(scratch: Path) -> Iterator[Figure]:
    yield from play_and_score(
        "benchmark-ops", BenchmarkOps, scratch, seeds="101,102,103", nights=18, kinds=CASES
    )
