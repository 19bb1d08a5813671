"""Changes in words, for a terminal and for a message."""

import math
import typing
from collections import Counter

from benchmark_ops.records import Change, Comparison, Difference, MovedKernel, Summary, Verdict
from benchmark_ops.report.numbers import quantity
from benchmark_ops.report.text import printable

NOUNS: dict[Verdict, tuple[str, str]] = {
    "regression": ("regression", "regressions"),
    "new_failure": ("new failure", "new failures"),
    "missing": ("missing case", "missing cases"),
    "machine": ("shift of the machine", "shifts of the machine"),
    "shift": ("shift", "shifts"),
    "improvement": ("improvement", "improvements"),
    "recovered": ("recovery", "recoveries"),
}
_MOST_LISTED = 5
_MOST_FINDINGS_SENT = 10


def findings_in(changes: typing.Iterable[Change]) -> list[list[Change]]:
    findings: dict[str, list[Change]] = {}
    for change in changes:
        findings.setdefault(change.finding, []).append(change)
    order = typing.get_args(Verdict)
    return sorted(findings.values(), key=lambda finding: order.index(finding[0].verdict))


def tally(changes: typing.Iterable[Change]) -> str:
    """Of findings, such as "1 regression, 2 new failures"."""
    counts = Counter(finding[0].verdict for finding in findings_in(changes))
    return ", ".join(f"{count} {NOUNS[verdict][count > 1]}" for verdict, count in counts.items())


def sentence(changes: typing.Sequence[Change], failed: int) -> str | None:
    """A run's news, if it has any."""
    counts = Counter(finding[0].verdict for finding in findings_in(changes))
    new = sum(change.verdict == "new_failure" for change in changes)
    parts = [
        f"{n} {NOUNS[verdict][n > 1]}" for verdict, n in counts.items() if verdict != "new_failure"
    ]
    if failed:
        failing = f"{failed:,} failing {'case' if failed == 1 else 'cases'}"
        parts.insert("regression" in counts, failing + (f" ({new:,} new)" if new else ""))
    if not parts:
        return None
    return f"{', '.join(parts[:-1])}{' and ' * bool(parts[1:])}{parts[-1]}."


def headline(summary: Summary, tested: int | None) -> str:
    """`tested` counts series, and is none if `detect` did not run."""
    if news := sentence(summary.changes, len(summary.failures)):
        return news
    count = sum(result.status == "ok" for result in summary.results)
    measured = f"{count:,} {'case was' if count == 1 else 'cases were'} measured"
    if summary.ad_hoc:
        return f"{measured}. An ad hoc run is not judged."
    if tested is None:
        return f"{measured}, and not tested for changes."
    if not tested:
        return f"{measured}. Verdicts begin once a series has 8 earlier runs."
    if count := len(summary.unsettled):
        suspects = f"{count:,} {'suspect is' if count == 1 else 'suspects are'}"
        return f"No change is confirmed, and {suspects} unsettled."
    return f"Nothing got worse: {measured}, and none failed."


def percent_change(it: Change | Comparison) -> str:
    """Such as "-6.0% (-7.1% to -4.9%)"."""
    if it.ratio is None or it.low is None or it.high is None:
        return ""
    # A ratio above 1 is a fall, if the values are below zero.
    sign = math.copysign(1, (it.before if isinstance(it, Change) else it.baseline_value) or 1)
    low, high = sorted(sign * (end - 1) for end in (it.low, it.high))
    return f"{sign * (it.ratio - 1):+.1%} ({low:+.1%} to {high:+.1%})"


def change_line(change: Change) -> str:
    if change.before is None or change.after is None:
        return change.title
    levels = f"{quantity(change.before, change.unit)} → {quantity(change.after, change.unit)}"
    return f"{change.title} {change.metric} {percent_change(change)}".rstrip() + f", {levels}"


def finding_details(finding: list[Change]) -> list[tuple[str, str]]:
    """What is said below its first change."""
    first = finding[0]
    span = "drifting since" if first.shape == "drift" else "first bad"
    span = "first changed" if first.verdict in ("improvement", "recovered", "shift") else span
    details = [("also", line) for line in _some(list(map(change_line, finding[1:])))] + [
        ("why" if first.metric is None else "evidence", first.explanation or ""),
        ("runs", f"last before {first.last_good_run}, {span} {first.first_bad_run}"),
        ("differs", "; ".join(_some(list(map(_difference, first.differences))))),
        ("kernels", "; ".join(map(_kernel, first.kernels[:3]))),
        ("flagged", "; ".join(sorted({flag for change in finding for flag in change.flags}))),
        ("owner", ", ".join(owners_of(finding))),
    ]
    return [(label, text) for label, text in details if text]


def owners_of(changes: list[Change]) -> list[str]:
    return sorted({change.owner for change in changes if change.owner})


def message_of(suite: str, changes: list[Change]) -> tuple[str, str]:
    """A title and a body."""
    findings = findings_in(changes)
    parts = [f"For {', '.join(owners)}"] if (owners := owners_of(changes)) else []
    for finding in findings[:_MOST_FINDINGS_SENT]:
        lines = [f"{NOUNS[finding[0].verdict][0].capitalize()}: {change_line(finding[0])}"]
        lines += [f"  {label}: {text}" for label, text in finding_details(finding)]
        parts.append("\n".join(lines))
    if more := findings[_MOST_FINDINGS_SENT:]:
        parts.append(f"And {tally(change for finding in more for change in finding)}.")
    parts.append(f"Found in run {', '.join(dict.fromkeys(it.found_in for it in changes))}")
    # In Slack, angle brackets make a link, or call everyone.
    body = printable("\n\n".join(parts)).translate({ord("<"): "\u2039", ord(">"): "\u203a"})
    return f"{suite}: {tally(changes)}", body


def _some(texts: list[str]) -> list[str]:
    more = len(texts) - _MOST_LISTED
    return texts if more <= 1 else [*texts[:_MOST_LISTED], f"and {more:,} more"]


def _difference(it: Difference) -> str:
    before, after = (
        "none"
        if text is None
        else text[:12]
        if it.kind == "commit"
        else " ".join(text.split())[-80:]
        for text in (it.before, it.after)
    )
    return f"{it.name} was edited" if it.kind == "code" else f"{it.name} {before} → {after}"


def _kernel(kernel: MovedKernel) -> str:
    before, after = (quantity(t, "s", 3) if t else "none" for t in (kernel.before, kernel.after))
    return f"{kernel.name[:100]} {before} → {after}"
