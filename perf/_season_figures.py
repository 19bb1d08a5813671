"""The figures of recorded seasons, for each kind and for all together."""

from collections.abc import Iterator
from statistics import median

from perf import Figure
from perf._nights import FIRST_COVERED_NIGHT, Json, half_width, intervals_held
from perf._season_cases import CASES
from perf._season_score import SLOWDOWNS, CaseNight, score_season

Season = list[Json]


def season_figures(seasons: list[Season]) -> Iterator[Figure]:
    groups = {kind: [season for season in seasons if season[0]["kind"] == kind] for kind in CASES}
    groups = {kind: group for kind, group in groups.items() if group}
    if len(groups) > 1:
        groups["all"] = seasons
    for kind, group in groups.items():
        case_nights = [scored for season in group for scored in score_season(season)]
        nights = [night for season in group for night in season[1:]]
        figures = (*_told(case_nights), *_false(case_nights), *_costs(nights), *_coverage(group))
        for figure in figures:
            yield figure._replace(name=f"{kind}: {figure.name}")


def _share(outcomes: list[bool]) -> str:
    if not outcomes:
        return "none to score"
    return f"{sum(outcomes) / len(outcomes):.1%}, {_count(outcomes)}"


def _count(outcomes: list[bool]) -> str:
    return f"{sum(outcomes):,} of {len(outcomes):,}"


def _told(case_nights: list[CaseNight]) -> Iterator[Figure]:
    def with_change(*changes: str) -> list[CaseNight]:
        return [scored for scored in case_nights if scored.change in changes]

    def were_told(among: list[CaseNight]) -> list[bool]:
        return [scored.telling is not None for scored in among]

    def by_company(among: list[CaseNight]) -> str:
        busy = [scored for scored in among if scored.night["neighbours"]]
        return f"{_count(were_told(busy))} beside neighbours"

    large, small = with_change(*SLOWDOWNS), with_change("4%")
    shapes = ", ".join(f"{name} {_count(were_told(with_change(name)))}" for name in SLOWDOWNS)
    yield Figure(
        "5% or more, told on its night",
        _share(were_told(large)),
        f"{shapes}; {by_company(large)}",
        "95%",
    )
    yield Figure("4%, told on its night", _share(were_told(small)), by_company(small), "80%")
    sizes = [scored.has_right_size for scored in large + small if scored.telling]
    yield Figure("sizes within 2 points or a quarter", _share(sizes), "of those told")
    faster = with_change("faster", "revert")
    yield Figure("speed-ups and reverts told", _share(were_told(faster)), by_company(faster))

    creeps = with_change("creep")
    if creeps:
        due = [scored for scored in creeps if scored.is_due]
        sums = [scored.untold - 1 for scored in creeps if scored.telling]
        when = "never told"
        if sums:
            when = f"told {len(sums)} times, at a median sum of {median(sums):.1%}"
        worst = max(scored.untold for scored in creeps) - 1
        yield Figure(
            "a creep told when it has reached 3%",
            _share(were_told(due)),
            f"{when}; the largest sum was {worst:.1%}",
        )


def _false(case_nights: list[CaseNight]) -> Iterator[Figure]:
    verdicts = [call["verdict"] for scored in case_nights for call in scored.false_calls]
    regressions = verdicts.count("regression")
    yield Figure(
        "false calls",
        f"{len(verdicts)} in {len(case_nights):,} case-nights",
        f"{regressions} regressions, {len(verdicts) - regressions} improvements and recoveries",
        "none in 1,000",
    )
    blamed = [
        scored
        for scored in case_nights
        if any(claim["verdict"] == "machine" for claim in scored.claims)
    ]
    busy = sum(bool(scored.night["neighbours"]) for scored in blamed)
    yield Figure("`machine` verdicts", f"{len(blamed)} case-nights", f"{busy} beside neighbours")


def _costs(nights: list[Json]) -> Iterator[Figure]:
    finished = [night for night in nights if "error" not in night]
    if len(finished) < len(nights):
        failed = len(nights) - len(finished)
        yield Figure("FAILED nights", f"{failed} of {len(nights)}", "they told nothing", "none")

    judged = [night for night in finished if night.get("judged_series") is not None]
    if judged:
        fine = sum(night["judged_series"] for night in judged)
        coarse = sum(len(night["coarse_series"]) for night in judged)
        outcomes = [True] * fine + [False] * coarse
        yield Figure("series judged finely", _share(outcomes), f"on {len(judged)} nights")

    calm = [
        night for night in finished if not any(case["change"] for case in night["cases"].values())
    ]
    alone = [night for night in calm if not night["neighbours"]]
    busy = [night for night in calm if night["neighbours"]]
    yield Figure(
        "a case on a night with no real change",
        f"{_seconds(alone)} alone, {_seconds(busy)} beside neighbours",
        f"{len(alone)} and {len(busy)} nights; {_seconds(finished)} over all nights",
        "3 s for a callable or a command",
    )


def _seconds(nights: list[Json]) -> str:
    if not nights:
        return "unknown"
    cases = sum(len(night["cases"]) for night in nights)
    return f"{sum(night['seconds'] for night in nights) / cases:.1f} s"


def _coverage(seasons: list[Season]) -> Iterator[Figure]:
    held, scored_metrics = [], []
    for season in seasons:
        for name in season[0]["cases"]:
            series = [night["cases"][name] for night in season if "shown" in night["cases"][name]]
            if series:
                metrics = [case["shown"] for case in series]
                held += intervals_held(metrics, [case["level"] for case in series])
                scored_metrics += metrics[FIRST_COVERED_NIGHT - 1 :]
    if held:
        width = half_width(scored_metrics)
        yield Figure("coverage of the shown interval", _share(held), width, "90 to 98%")
