"""Changes in words, for a terminal and for a message."""

import typing
from collections import Counter
from collections.abc import Mapping

from benchmark_ops.records import Change, Comparison, Summary, Verdict
from benchmark_ops.report.explanations import abridged, explanation_details, search_details
from benchmark_ops.report.numbers import counted, quantity
from benchmark_ops.report.resolution import caveat
from benchmark_ops.report.text import printable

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
# What is said beside the verdicts that could be taken for bad news.
REASSURANCES: dict[Verdict, str] = {
    "machine": "This is neither a regression nor an improvement, and it does not fail the run.",
    "new_series": "Values on other hardware are kept apart. This does not fail the run.",
}
# A change in one of these states needs nobody's attention, and is not shown as if it did.
SETTLED = ("accepted", "dismissed", "withdrawn", "excluded")
_MOST_FINDINGS_SENT = 10  # so that a message can be read at a glance. The summary has it all
# In Slack, angle brackets make a link, or call everyone.
_HARMLESS_BRACKETS = str.maketrans("<>", "\u2039\u203a")


def findings_in(changes: typing.Iterable[Change]) -> list[list[Change]]:
    """Return the changes grouped by finding, the worst verdict first."""
    findings: dict[str, list[Change]] = {}
    for change in changes:
        findings.setdefault(change.finding, []).append(change)
    order = typing.get_args(Verdict)
    return sorted(findings.values(), key=lambda finding: order.index(finding[0].verdict))


def tally(changes: typing.Sequence[Change]) -> str:
    """Return the numbers of findings, such as "1 regression, 2 new failures"."""
    return ", ".join(_counted_findings(changes).values())


def sentence(
    changes: typing.Sequence[Change], failed: int, states: Mapping[str, str], quarantined: int
) -> str | None:
    """Return a run's findings and failing cases in words, or None if it has neither.

    `states` has what became of changes, by id. `quarantined` are among those that `failed`.
    """
    live = [change for change in changes if states.get(change.id) not in SETTLED]
    sentences = [_live_sentence(live, failed - quarantined)]
    for state in SETTLED:
        if settled := [change for change in changes if states.get(change.id) == state]:
            sentences.append(f"{state.capitalize()}: {tally(settled)}.")
    if quarantined:
        sentences.append(f"In quarantine: {counted(quarantined, 'failing case', 'failing cases')}.")
    return " ".join(filter(None, sentences)) or None


def _live_sentence(changes: typing.Sequence[Change], failed: int) -> str | None:
    counts = _counted_findings(changes)
    counts.pop("new_failure", None)  # those are among the failing cases
    parts = []
    if "regression" in counts:
        parts.append(counts.pop("regression"))
    if failed:
        parts.append(_failing_cases(changes, failed))
    parts += counts.values()
    if not parts:
        return None
    if not failed and all(change.verdict in REASSURANCES for change in changes):
        return f"No regression was found: {' and '.join(parts)}."
    *others, last = parts
    if others:
        return f"{', '.join(others)} and {last}."
    return f"{last}."


def headline(summary: Summary, tested: int | None = None, states: Mapping[str, str] = {}) -> str:
    """Return what a run comes to, and what it could not have seen.

    `tested` is the number of series that a run of 0.2.0 tested, which its summary does not say.
    """
    quarantined = sum(bool(result.quarantine) for result in summary.failures)
    outcome = sentence(summary.changes, len(summary.failures), states, quarantined)
    if not outcome:
        outcome = _without_findings(summary, tested)
    return f"{outcome} {caveat(summary)}".rstrip()


def _without_findings(summary: Summary, tested: int | None) -> str:
    count = sum(result.status == "ok" for result in summary.results)
    measured = counted(count, "case was measured", "cases were measured")
    if summary.ad_hoc:
        return f"{measured}. An ad hoc run is not judged."
    if summary.unsettled:
        suspects = counted(len(summary.unsettled), "suspect is", "suspects are")
        return f"No change is confirmed, and {suspects} unsettled."
    judged = summary.judged_series
    if judged and summary.coarse_series:
        return f"Nothing got worse in {judged:,} of {judged + len(summary.coarse_series):,} series."
    if judged:
        return f"Nothing got worse in {judged:,} series: {measured}, and none failed."
    if summary.coarse_series:
        return f"{measured}."
    if judged is None and tested:
        return f"Nothing got worse: {measured}, and none failed."
    return f"{measured}, and not tested for changes."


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
    other_lines = abridged([change_line(change) for change in others])
    flags = {flag for change in finding for flag in change.flags}
    details = [("also", line) for line in other_lines]
    details += search_details(first.search)
    details += [
        ("why" if first.metric is None else "evidence", first.explanation or ""),
        ("note", REASSURANCES.get(first.verdict, "")),
        ("runs", _runs(first)),
        *explanation_details(first),
        ("flagged", "; ".join(sorted(flags))),
        ("owner", ", ".join(owners_of(finding))),
    ]
    return [(label, text) for label, text in details if text]


def owners_of(changes: list[Change]) -> list[str]:
    return sorted({change.owner for change in changes if change.owner})


def message_of(
    suite: str, changes: list[Change], follow_ups: typing.Sequence[Change] = ()
) -> tuple[str, str]:
    """Return a message's title and its body. `follow_ups` were told before their culprits were."""
    paragraphs = []
    owners = owners_of([*changes, *follow_ups])
    if owners:
        paragraphs.append(f"For {', '.join(owners)}")
    findings = findings_in(changes)
    paragraphs += [_paragraph(finding) for finding in findings[:_MOST_FINDINGS_SENT]]
    left_out = [change for finding in findings[_MOST_FINDINGS_SENT:] for change in finding]
    if left_out:
        paragraphs.append(f"And {tally(left_out)}.")
    solved = findings_in(follow_ups)
    for finding in solved[:_MOST_FINDINGS_SENT]:
        paragraphs.append(_paragraph(finding, "Culprit found for an earlier regression"))
    run_ids = dict.fromkeys(change.found_in for change in (*changes, *follow_ups))
    paragraphs.append(f"Found in run {', '.join(run_ids)}")
    body = printable("\n\n".join(paragraphs)).translate(_HARMLESS_BRACKETS)
    counts = list(_counted_findings(changes).values())
    if solved:
        counts.append(counted(len(solved), "culprit found", "culprits found"))
    return f"{suite}: {', '.join(counts)}", body


def _paragraph(finding: list[Change], heading: str | None = None) -> str:
    noun, _ = NOUNS[finding[0].verdict]
    lines = [f"{heading or noun.capitalize()}: {change_line(finding[0])}"]
    lines += [f"  {label}: {text}" for label, text in finding_details(finding)]
    return "\n".join(lines)


def _counted_findings(changes: typing.Sequence[Change]) -> dict[Verdict, str]:
    """Return a text such as "2 regressions" for each verdict that there is, the worst first."""
    counts = Counter(finding[0].verdict for finding in findings_in(changes))
    texts = {}
    for verdict, count in counts.items():
        texts[verdict] = counted(count, *NOUNS[verdict])
    if "new_series" in texts:  # one such finding can hold many cases, and a case many series
        cases = {change.case_id for change in changes if change.verdict == "new_series"}
        texts["new_series"] = f"{counted(len(cases), 'case', 'cases')} with new series"
    return texts


def _failing_cases(changes: typing.Sequence[Change], failed: int) -> str:
    text = counted(failed, "failing case", "failing cases")
    new = sum(change.verdict == "new_failure" for change in changes)
    if new:
        text += f" ({new:,} new)"
    return text


def _runs(change: Change) -> str:
    """Return the runs between which the change came."""
    good, bad = change.last_good_run, change.first_bad_run
    if change.shape == "drift" and bad == change.found_in:
        return f"added up since {good}, told in {bad}"
    return f"last before {good}, {_onset(change)} {bad}"


def _onset(change: Change) -> str:
    """Return the words that go before a change's first bad run."""
    if change.verdict not in ("regression", "new_failure", "missing"):
        return "first changed"
    if change.shape == "drift":  # 0.2.0 named the run in which a drift began
        return "drifting since"
    return "first bad"
