"""Changes in words, for a terminal and for a message."""

import typing
from collections import Counter

from benchmark_ops.records import Change, Comparison, Difference, MovedKernel, Summary, Verdict
from benchmark_ops.report.numbers import quantity
from benchmark_ops.report.text import printable
from benchmark_ops.stats.series_history import FEWEST_BASELINE_RUNS

NOUNS: dict[Verdict, tuple[str, str]] = {
    "regression": ("regression", "regressions"),
    "new_failure": ("new failure", "new failures"),
    "missing": ("missing case", "missing cases"),
    "machine": ("shift of the machine", "shifts of the machine"),
    "shift": ("shift", "shifts"),
    "improvement": ("improvement", "improvements"),
    "recovered": ("recovery", "recoveries"),
    "new_series": ("new series", "new series"),
}
# These keep a message short enough to read at a glance. The summary has it all.
_MOST_FINDINGS_SENT = 10
_MOST_LISTED = 5
_MOST_KERNELS = 3
_LONGEST_KERNEL_NAME = 100
_LONGEST_VALUE = 80
_COMMIT_LENGTH = 12
_KERNEL_DIGITS = 3
# In Slack, angle brackets make a link, or call everyone.
_HARMLESS_BRACKETS = str.maketrans("<>", "\u2039\u203a")


def findings_in(changes: typing.Iterable[Change]) -> list[list[Change]]:
    """Return the changes grouped by finding, the worst verdict first."""
    findings: dict[str, list[Change]] = {}
    for change in changes:
        findings.setdefault(change.finding, []).append(change)
    order = typing.get_args(Verdict)
    return sorted(findings.values(), key=lambda finding: order.index(finding[0].verdict))


def tally(changes: typing.Iterable[Change]) -> str:
    """Return the numbers of findings, such as "1 regression, 2 new failures"."""
    return ", ".join(_counted_findings(changes).values())


def sentence(changes: typing.Sequence[Change], failed: int) -> str | None:
    """Return a run's findings and failing cases in a sentence, or None if it has neither."""
    counted = _counted_findings(changes)
    counted.pop("new_failure", None)  # those are among the failing cases
    parts = []
    if "regression" in counted:
        parts.append(counted.pop("regression"))
    if failed:
        parts.append(_failing_cases(changes, failed))
    parts += counted.values()
    if not parts:
        return None
    *others, last = parts
    if others:
        return f"{', '.join(others)} and {last}."
    return f"{last}."


def headline(summary: Summary, tested: int | None) -> str:
    """Return what a run comes to. `tested` counts series, and is None if `detect` did not run."""
    findings = sentence(summary.changes, len(summary.failures))
    if findings:
        return findings
    count = sum(result.status == "ok" for result in summary.results)
    measured = _counted(count, "case was measured", "cases were measured")
    if summary.ad_hoc:
        return f"{measured}. An ad hoc run is not judged."
    if tested is None:
        return f"{measured}, and not tested for changes."
    if tested == 0:
        return f"{measured}. Verdicts begin once a series has {FEWEST_BASELINE_RUNS} earlier runs."
    if summary.unsettled:
        suspects = _counted(len(summary.unsettled), "suspect is", "suspects are")
        return f"No change is confirmed, and {suspects} unsettled."
    return f"Nothing got worse: {measured}, and none failed."


def percent_change(change: Change | Comparison) -> str:
    """Return a text such as "-6.0% (-7.1% to -4.9%)", or an empty one if there is no ratio."""
    if change.ratio is None or change.low is None or change.high is None:
        return ""
    baseline = change.before if isinstance(change, Change) else change.baseline_value
    sign = 1
    if baseline is not None and baseline < 0:  # then a ratio above 1 is a fall
        sign = -1
    low, high = sorted([sign * (change.low - 1), sign * (change.high - 1)])
    return f"{sign * (change.ratio - 1):+.1%} ({low:+.1%} to {high:+.1%})"


def change_line(change: Change) -> str:
    if change.before is None or change.after is None:
        return change.title
    subject = f"{change.title} {change.metric} {percent_change(change)}".rstrip()
    before = quantity(change.before, change.unit)
    after = quantity(change.after, change.unit)
    return f"{subject}, {before} → {after}"


def finding_details(finding: list[Change]) -> list[tuple[str, str]]:
    """Return the lines that go below a finding's first change, each a label and a text."""
    first, *others = finding
    other_lines = _abridged([change_line(change) for change in others])
    differences = _abridged([_difference(difference) for difference in first.differences])
    kernels = [_kernel(kernel) for kernel in first.kernels[:_MOST_KERNELS]]
    flags = {flag for change in finding for flag in change.flags}
    details = [("also", line) for line in other_lines]
    details += [
        ("why" if first.metric is None else "evidence", first.explanation or ""),
        ("runs", f"last before {first.last_good_run}, {_onset(first)} {first.first_bad_run}"),
        ("differs", "; ".join(differences)),
        ("kernels", "; ".join(kernels)),
        ("flagged", "; ".join(sorted(flags))),
        ("owner", ", ".join(owners_of(finding))),
    ]
    return [(label, text) for label, text in details if text]


def owners_of(changes: list[Change]) -> list[str]:
    return sorted({change.owner for change in changes if change.owner})


def message_of(suite: str, changes: list[Change]) -> tuple[str, str]:
    """Return a message's title and its body."""
    paragraphs = []
    owners = owners_of(changes)
    if owners:
        paragraphs.append(f"For {', '.join(owners)}")
    findings = findings_in(changes)
    paragraphs += [_paragraph(finding) for finding in findings[:_MOST_FINDINGS_SENT]]
    left_out = [change for finding in findings[_MOST_FINDINGS_SENT:] for change in finding]
    if left_out:
        paragraphs.append(f"And {tally(left_out)}.")
    run_ids = dict.fromkeys(change.found_in for change in changes)
    paragraphs.append(f"Found in run {', '.join(run_ids)}")
    body = printable("\n\n".join(paragraphs)).translate(_HARMLESS_BRACKETS)
    return f"{suite}: {tally(changes)}", body


def _paragraph(finding: list[Change]) -> str:
    noun, _ = NOUNS[finding[0].verdict]
    lines = [f"{noun.capitalize()}: {change_line(finding[0])}"]
    lines += [f"  {label}: {text}" for label, text in finding_details(finding)]
    return "\n".join(lines)


def _counted_findings(changes: typing.Iterable[Change]) -> dict[Verdict, str]:
    """Return a text such as "2 regressions" for each verdict that there is, the worst first."""
    counts = Counter(finding[0].verdict for finding in findings_in(changes))
    texts = {}
    for verdict, count in counts.items():
        singular, plural = NOUNS[verdict]
        texts[verdict] = f"{count} {singular if count == 1 else plural}"
    return texts


def _failing_cases(changes: typing.Sequence[Change], failed: int) -> str:
    text = _counted(failed, "failing case", "failing cases")
    new = sum(change.verdict == "new_failure" for change in changes)
    if new:
        text += f" ({new:,} new)"
    return text


def _counted(count: int, singular: str, plural: str) -> str:
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural}"


def _onset(change: Change) -> str:
    """Return the words that go before a change's first bad run."""
    if change.verdict in ("improvement", "recovered", "shift"):
        return "first changed"
    if change.shape == "drift":
        return "drifting since"
    return "first bad"


def _abridged(texts: list[str]) -> list[str]:
    more = len(texts) - _MOST_LISTED
    if more <= 1:  # counting one would take as much room as showing it
        return texts
    return [*texts[:_MOST_LISTED], f"and {more:,} more"]


def _difference(difference: Difference) -> str:
    if difference.kind == "code":
        return f"{difference.name} was edited"
    before = _short_value(difference.kind, difference.before)
    after = _short_value(difference.kind, difference.after)
    return f"{difference.name} {before} → {after}"


def _short_value(kind: str, text: str | None) -> str:
    if text is None:
        return "none"
    if kind == "commit":
        return text[:_COMMIT_LENGTH]
    on_one_line = " ".join(text.split())
    return on_one_line[-_LONGEST_VALUE:]


def _kernel(kernel: MovedKernel) -> str:
    name = kernel.name[:_LONGEST_KERNEL_NAME]
    return f"{name} {_kernel_time(kernel.before)} → {_kernel_time(kernel.after)}"


def _kernel_time(seconds: float | None) -> str:
    if not seconds:
        return "none"
    return quantity(seconds, "s", _KERNEL_DIGITS)
