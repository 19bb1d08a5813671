"""How finely a run judged each of its series."""

import math
from collections.abc import Iterator

from benchmark_ops.records import Judgement, ProfiledResult
from benchmark_ops.regressions.history import is_judged

_LEAST_WITHOUT_DECIMAL = 0.1  # below it, 3.4% must not read as 3%


def own_judgements(results: tuple[ProfiledResult, ...]) -> Iterator[tuple[str, Judgement]]:
    """Yield the title and the judgement of each series that the run answers for."""
    for result in filter(is_judged, results):
        for name, metric in result.metrics.items():
            if metric.judgement and metric.role != "secondary":
                yield f"{result.title} {name}", metric.judgement


def coarse_series(results: tuple[ProfiledResult, ...]) -> tuple[int, list[str]]:
    """Return how many series were judged finely, and the others in words, the coarsest first."""
    judgements = list(own_judgements(results))
    coarse = [(title, judgement) for title, judgement in judgements if judgement.limit]
    coarse.sort(key=lambda entry: -(entry[1].resolution or math.inf))
    lines = [f"{title}: {_in_words(judgement)}" for title, judgement in coarse]
    return len(judgements) - len(coarse), lines


def as_percentage(resolution: float) -> str:
    if resolution < _LEAST_WITHOUT_DECIMAL:
        return f"{resolution:.1%}"
    return f"{resolution:,.0%}"


def _in_words(judgement: Judgement) -> str:
    if judgement.resolution is None:
        return f"not judged, since {judgement.limit}"
    percent = as_percentage(judgement.resolution)
    return f"only a change of {percent} or more could be seen, since {judgement.limit}"
