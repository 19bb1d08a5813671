"""Plays seasons to a tool, as the variables in `perf.seasons` say, and records each night."""

import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from perf import Figure
from perf._neighbours import neighbours
from perf._nights import Json, RunFailed
from perf._season_cases import Case
from perf._season_figures import season_figures
from perf._season_plan import Night, plan_nights
from perf._season_repository import Repository
from perf._season_score import CaseNight, score_season

RECORD = "nights.jsonl"


class Tool(Protocol):
    def measure(self, night: Night) -> Json:
        """Return the night's `seconds`, and in `cases` each one's `claims`, by its name.

        A claim has a `verdict`, a `metric`, and the `ratio` of tonight's time to the earlier one.
        """


# It is given the season's folder, its repository and its cases.
OpenTool = Callable[[Path, Path, list[Case]], Tool]


def play_and_score(
    name: str,
    open_tool: OpenTool,
    scratch: Path,
    *,
    seeds: str,
    nights: int,
    kinds: dict[str, list[Case]],
) -> Iterator[Figure]:
    """Yield the figures of all the tool's seasons in the folder. Variables override the sizes."""
    outcomes = Path(os.environ.get("OUTCOMES", scratch)).resolve() / name
    outcomes.mkdir(parents=True, exist_ok=True)
    chosen = _listed("KINDS", " ".join(kinds))
    if not set(chosen) <= set(kinds):
        raise ValueError(f"KINDS may name {', '.join(kinds)}, not {', '.join(chosen)}")
    for seed, kind in itertools.product(_listed("SEEDS", seeds), chosen):
        folder = Path(tempfile.mkdtemp(prefix=f"{kind}-{seed}-", dir=outcomes))
        length = int(os.environ.get("NIGHTS", nights))
        _play(open_tool, folder, int(seed), kind, kinds[kind], length)

    seasons = []
    for file in sorted(outcomes.glob(f"*/{RECORD}")):
        seasons.append([json.loads(line) for line in file.read_text().splitlines()])
        for scored in score_season(seasons[-1]):
            if scored.faults:
                print(f"  {file.parent.name}, night {scored.night['night']}: {scored}")
    yield from season_figures(seasons)


def _listed(variable: str, default: str) -> list[str]:
    return os.environ.get(variable, default).replace(",", " ").split()


def _play(
    open_tool: OpenTool, folder: Path, seed: int, kind: str, cases: list[Case], nights: int
) -> None:
    names = [case.name for case in cases]
    plan = plan_nights(f"{seed} {kind}", names, can_stall=kind != "commands")
    cases = cases[: int(os.environ.get("CASES", len(names)))]
    repository = Repository(folder / "repository", cases)
    tool = open_tool(folder, repository.folder, cases)
    season = []
    for night in itertools.islice(plan, nights):
        repository.commit(night)
        with neighbours(night.neighbours, f"{seed} {kind} {night.number}"):
            try:
                record = tool.measure(night)
            except RunFailed as error:  # its changes count as missed, and the season goes on
                record = {"error": str(error), "cases": {}}
        record |= {"seed": seed, "kind": kind, "night": night.number}
        record["neighbours"] = night.neighbours
        for case in cases:
            outcome = record["cases"].setdefault(case.name, {"claims": []})
            outcome["metric"] = case.metric
            outcome["change"] = night.changes.get(case.name)
            outcome["level"] = night.costs[case.name].level
            outcome["startup_share"] = repository.startup_shares[case.name]
        with (folder / RECORD).open("a") as file:
            print(json.dumps(record), file=file)
        season.append(record)
        _show(record, [scored for scored in score_season(season) if scored.night is record])


def _show(record: Json, tonight: list[CaseNight]) -> None:
    company = ", ".join(record["neighbours"]) or "no neighbours"
    ending = f"FAILED: {record['error']}" if "error" in record else f"{record['seconds']:.0f} s"
    print(f"  {record['kind']} {record['seed']}, night {record['night']} ({company}): {ending}")
    for scored in tonight:
        if scored.change or scored.claims:
            print(f"      {scored}")
    print(end="", flush=True)
