"""What differs, what moved and which change did it, in words."""

from benchmark_ops.records import (
    Cause,
    Difference,
    Explanation,
    MovedFunction,
    MovedKernel,
    Search,
)
from benchmark_ops.report.numbers import quantity

# These keep a message short enough to read at a glance. The summary has it all.
_MOST_LISTED = 5
_MOST_MOVED = 3
_LONGEST_NAME = 100
_LONGEST_VALUE = 80
_COMMIT_LENGTH = 12
_TIME_DIGITS = 3

Details = list[tuple[str, str]]  # each a label and a text


def explanation_details(explanation: Explanation) -> Details:
    details = [
        ("differs", abridged(list(map(_difference, explanation.differences)))),
        ("functions", list(map(_function, explanation.functions[:_MOST_MOVED]))),
        ("kernels", list(map(_kernel, explanation.kernels[:_MOST_MOVED]))),
    ]
    return [(label, "; ".join(texts)) for label, texts in details if texts]


def search_details(search: Search | None) -> Details:
    if not search:
        return []
    if search.culprit:
        cause = search.suspects[0]
        text = _cause(cause)
        if search.ratio:
            text += f", {search.ratio - 1:+.1%} by itself"
        if search.rest:
            text += f", and other changes add {search.rest - 1:+.1%}"
        return [("culprit", f"{text} {cause.link or ''}".rstrip())]
    details = [("no culprit", search.doubt or "")]
    suspects = list(map(_cause, search.suspects[:_MOST_LISTED]))
    if search.count > len(suspects):
        suspects.append(f"and {search.count - len(suspects):,} more")
    return details + [("suspect", text) for text in suspects]


def abridged(texts: list[str]) -> list[str]:
    more = len(texts) - _MOST_LISTED
    if more <= 1:  # counting one would take as much room as showing it
        return texts
    return [*texts[:_MOST_LISTED], f"and {more:,} more"]


def _cause(cause: Cause) -> str:
    if cause.kind == "commit":
        commit = _short_value(cause.kind, cause.after)
        return f'{cause.name} {commit} "{cause.subject}" by {cause.author}'
    if cause.before == cause.after:
        return f"{cause.name} was rebuilt" if cause.kind == "package" else cause.name
    return _difference(cause)


def _difference(difference: Difference) -> str:
    if difference.kind == "code":
        return f"{difference.name} was edited"
    before = _short_value(difference.kind, difference.before)
    after = _short_value(difference.kind, difference.after)
    return f"{difference.name} {before} → {after}"


def _short_value(kind: str, text: str | None) -> str:
    if text is None:
        return "none"
    if kind in ("commit", "repository"):
        return text[:_COMMIT_LENGTH]
    on_one_line = " ".join(text.split())
    return on_one_line[-_LONGEST_VALUE:]


def _function(function: MovedFunction) -> str:
    name = function.name[-_LONGEST_NAME:]
    if function.inside:
        name += f" in {function.inside[-_LONGEST_NAME:]}"
    return f"{name} {_time(function.before)} → {_time(function.after)}"


def _kernel(kernel: MovedKernel) -> str:
    return f"{kernel.name[:_LONGEST_NAME]} {_time(kernel.before)} → {_time(kernel.after)}"


def _time(seconds: float | None) -> str:
    if not seconds:
        return "none"
    return quantity(seconds, "s", _TIME_DIGITS)
