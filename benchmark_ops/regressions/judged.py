"""Gives a run's results their judgements and intervals, and names the series that were coarse."""

import math
from collections.abc import Iterator

from benchmark_ops.records import Judgement, Metric, ProfiledResult
from benchmark_ops.regressions.history import is_judged
from benchmark_ops.regressions.screening.screen import Assessment
from benchmark_ops.regressions.settling.evidence import Settlement
from benchmark_ops.regressions.suspects import Suspect

_LEAST_WITHOUT_DECIMAL = 0.1  # below it, 3.4% must not read as 3%


def with_judgements(
    results: tuple[ProfiledResult, ...],
    assessments: dict[str, dict[str, Assessment]],
    settled: list[tuple[Suspect, Settlement]],
) -> tuple[ProfiledResult, ...]:
    """Return the results with what `detect` found, and what `confirm` then made of it."""
    later = {}
    for suspect, settlement in settled:
        later[suspect.change.case_id, suspect.change.metric] = _judgement_after(suspect, settlement)
    judged = []
    for result in results:
        metrics = dict(result.metrics)
        for name, assessment in assessments.get(result.id, {}).items():
            metrics[name] = _assessed(metrics[name], assessment, later.get((result.id, name)))
        judged.append(result.model_copy(update={"metrics": metrics}))
    return tuple(judged)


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


def _judgement_after(suspect: Suspect, settlement: Settlement) -> Judgement | None:
    if settlement.judgement or not suspect.judgement:
        return settlement.judgement
    if suspect.has_moved:
        return Judgement(limit=settlement.unsettled, noise=suspect.judgement.noise)
    if not suspect.judgement.limit:
        return suspect.judgement
    limit = f"{suspect.judgement.limit}, and {settlement.unsettled}"
    return suspect.judgement.model_copy(update={"limit": limit})


def _assessed(metric: Metric, assessment: Assessment, later: Judgement | None) -> Metric:
    judgement = later or assessment.judgement
    if judgement and not judgement.reference and assessment.judgement:
        judgement = judgement.model_copy(update={"reference": assessment.judgement.reference})
    metric = metric.model_copy(update={"judgement": judgement})
    if not assessment.interval:
        return metric
    low, high = assessment.interval
    return metric.model_copy(update={"low": low, "high": high, "reason": None})


def _in_words(judgement: Judgement) -> str:
    if judgement.resolution is None:
        return f"not judged, since {judgement.limit}"
    percent = as_percentage(judgement.resolution)
    return f"only a change of {percent} or more could be seen, since {judgement.limit}"
