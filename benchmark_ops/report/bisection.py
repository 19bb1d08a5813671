"""A bisection, for a terminal and for a program."""

from typing import Any

from benchmark_ops.regressions.culprits.bisection import Bisection
from benchmark_ops.report.comparisons import outcome_of, subject_of
from benchmark_ops.report.explanations import explanation_details


def bisection_as_json(found: Bisection, key: str) -> dict[str, Any]:
    """`key` is the field in which the builds differ."""
    return {
        "last_good": getattr(found.last_good, key),
        "first_bad": found.first_bad and getattr(found.first_bad, key),
        "suspects": [getattr(build, key) for build in found.suspects],
        "doubt": found.doubt,
        "comparisons": [row.model_dump(mode="json") for row in found.tried],
        "not_followed": [row.model_dump(mode="json") for row in found.not_followed],
    }


def bisection_as_text(found: Bisection, key: str) -> str:
    followed = found.tried[0]
    lines = [subject_of(followed)]
    for row in found.tried:
        lines.append(f"  {row.candidate} against {row.environment}: {outcome_of(row)}")
    if followed.verdict == "failed":
        lines.append("A build is bad if it fails as the last one does.")
    else:
        lines.append("A build is bad if it shows a third of the last one's regression.")
    lines += [f"{label.capitalize()}: {text}" for label, text in explanation_details(followed)]
    for row in found.not_followed:
        lines.append(f"Not followed: {subject_of(row)}: {outcome_of(row)}")
    suspects = " or ".join(getattr(build, key) for build in found.suspects)
    lines.append(f"Last good: {getattr(found.last_good, key)}. First bad: {suspects}.")
    return "\n".join(lines)
