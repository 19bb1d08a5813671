"""How finely a run judged its series, in words."""

from collections.abc import Sequence

from benchmark_ops.records import Summary
from benchmark_ops.records.metrics import FIRST_RUN
from benchmark_ops.regressions.resolutions import as_percentage, own_judgements
from benchmark_ops.report.numbers import counted

OWN_ROLES = ("primary", "watched")  # the series that a run answers for
VERDICTS_BEGIN = "Verdicts begin with the next run."


def is_first_run(summary: Summary) -> bool:
    """Return whether the run judged nothing only because all of its series begin with it."""
    if summary.judged_series != 0 or not summary.coarse_series:
        return False
    return all(line.endswith(FIRST_RUN) for line in summary.coarse_series)


def coarse_lines(summary: Summary) -> tuple[str, ...]:
    """Return a line for each coarse series, or none on a first run, where all would be alike."""
    if is_first_run(summary):
        return ()
    return summary.coarse_series


def coverage(summary: Summary) -> str:
    """Return how many series were judged finely and what the rest could hide, if it has any."""
    if summary.judged_series is None:
        return ""
    total = summary.judged_series + len(summary.coarse_series)
    if not total or is_first_run(summary):
        return caveat(summary)
    count = f"Judged {summary.judged_series:,} of {total:,} series as finely as smallest_change."
    return f"{count} {caveat(summary)}".rstrip()


def caveat(summary: Summary) -> str:
    """Return what the run could not have seen, or an empty text if no series was coarse."""
    if is_first_run(summary):
        return VERDICTS_BEGIN
    judgements = own_judgements(summary.results)
    resolutions = [judgement.resolution for _, judgement in judgements if judgement.limit]
    known = [resolution for resolution in resolutions if resolution is not None]
    return blind_spots(known, not_judged=len(resolutions) - len(known))


def blind_spots(coarse_resolutions: Sequence[float], not_judged: int) -> str:
    """Return a text such as "2 series could hide a change of up to 40%.", or an empty one."""
    parts = []
    if coarse_resolutions:
        worst = as_percentage(max(coarse_resolutions))
        parts.append(f"{len(coarse_resolutions):,} series could hide a change of up to {worst}")
    if not_judged:
        parts.append(counted(not_judged, "series was not judged", "series were not judged"))
    if not parts:
        return ""
    return f"{', and '.join(parts)}."
