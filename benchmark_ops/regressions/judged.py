"""Gives a run's results their judgements and intervals."""

from benchmark_ops.records import Judgement, Metric, ProfiledResult
from benchmark_ops.regressions.screening.screen import Assessment
from benchmark_ops.regressions.settling.evidence import Settlement
from benchmark_ops.regressions.suspects import Suspect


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
