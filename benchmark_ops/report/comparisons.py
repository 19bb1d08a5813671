"""Comparisons for a terminal and for a pull request."""

from collections import Counter

from benchmark_ops.records import Comparison
from benchmark_ops.report.explanations import explanation_details
from benchmark_ops.report.findings import NOUNS, percent_change
from benchmark_ops.report.numbers import quantity
from benchmark_ops.report.terminal import console, new_table, print_details
from benchmark_ops.report.text import inert_in_markdown, printable

_ORDER = ("regression", "failed", "different", "improvement", "inconclusive", "same", "skipped")
_MOST_UNFOLDED = 10
_MOST_EXPLAINED = 5


def print_comparisons(comparisons: list[Comparison]) -> None:
    table = new_table()
    for heading in headings_of(comparisons):
        table.add_column(printable(heading), overflow="fold")
    for cells in rows_of(comparisons):
        table.add_row(*map(printable, cells))
    out = console()
    out.print(table, "")
    for row in explained(comparisons):
        out.print(printable(f"{row.verdict}  {subject_of(row)}"), style="bold", soft_wrap=True)
        print_details(out, explanation_details(row))
    out.print(printable(conclusion_of(comparisons)))


def as_markdown(comparisons: list[Comparison]) -> str:
    """Return the conclusion and a table. If that is long, what did not change is folded away."""
    is_long = len(comparisons) > _MOST_UNFOLDED
    shown, folded = [], []
    for comparison in comparisons:
        if is_long and comparison.verdict in ("same", "skipped"):
            folded.append(comparison)
        else:
            shown.append(comparison)
    headings = headings_of(comparisons)
    parts = [f"**{inert_in_markdown(conclusion_of(comparisons))}**"]
    if shown:
        parts.append(_markdown_table(headings, shown))
    for row in explained(comparisons):
        lines = [f"{row.verdict.capitalize()} in {inert_in_markdown(subject_of(row))}:"]
        for label, text in explanation_details(row):
            lines.append(f"- {label}: {inert_in_markdown(text)}")
        parts.append("\n".join(lines))
    if folded:
        table = _markdown_table(headings, folded)
        parts.append(f"<details><summary>{len(folded)} more</summary>\n\n{table}\n\n</details>")
    return "\n\n".join(parts) + "\n"


def is_unjudged(comparison: Comparison) -> bool:
    """Return whether a case could not run, or nothing was learned of a metric of its own."""
    if comparison.verdict == "skipped":
        return comparison.metric is None and not comparison.is_expected
    return comparison.verdict == "inconclusive" and not comparison.is_secondary


def explained(comparisons: list[Comparison]) -> list[Comparison]:
    """Return the worst row of each case that has an explanation."""
    by_case: dict[str, Comparison] = {}
    for row in sorted(comparisons, key=lambda row: (row.is_secondary, _worst_first(row))):
        if explanation_details(row):
            by_case.setdefault(row.id, row)
    return list(by_case.values())[:_MOST_EXPLAINED]


def _markdown_table(headings: list[str], comparisons: list[Comparison]) -> str:
    rule = "|---" * len(headings) + "|"
    return "\n".join([_markdown_row(headings), rule, *map(_markdown_row, rows_of(comparisons))])


def _markdown_row(cells: list[str]) -> str:
    return f"| {' | '.join(map(inert_in_markdown, cells))} |"


def headings_of(comparisons: list[Comparison]) -> list[str]:
    sides = [comparisons[0].environment, comparisons[0].candidate]
    return ["verdict", "case", "metric", *sides, "change (95% interval)"]


def rows_of(comparisons: list[Comparison]) -> list[list[str]]:
    return [_row(comparison) for comparison in sorted(comparisons, key=_worst_first)]


def _worst_first(comparison: Comparison) -> tuple[int, float]:
    size = abs((comparison.ratio or 1) - 1)
    return _ORDER.index(comparison.verdict), -size


def subject_of(comparison: Comparison) -> str:
    return f"{_case_title(comparison)} {comparison.metric or ''}".rstrip()


def outcome_of(comparison: Comparison) -> str:
    """Return a text such as "regression, +6.0% (+4.9% to +7.1%)"."""
    detail = percent_change(comparison) or comparison.cause
    return f"{comparison.verdict}, {detail}" if detail else comparison.verdict


def _case_title(comparison: Comparison) -> str:
    """Return the case without its environment, since a comparison has two."""
    params = comparison.params | comparison.spellings
    if not params:
        return comparison.benchmark
    pairs = ", ".join(f"{key}={value}" for key, value in params.items())
    return f"{comparison.benchmark} [{pairs}]"


def _row(comparison: Comparison) -> list[str]:
    metric = comparison.metric or ""
    if comparison.better:
        metric += f" ({comparison.better} is better)"
    values = [
        "" if value is None else quantity(value, comparison.unit)
        for value in (comparison.baseline_value, comparison.candidate_value)
    ]
    change = percent_change(comparison) or comparison.cause or ""
    return [comparison.verdict, _case_title(comparison), metric, *values, change]


def conclusion_of(comparisons: list[Comparison]) -> str:
    counts = Counter(str(comparison.verdict) for comparison in comparisons)
    tally = ", ".join(_counted(counts[verdict], verdict) for verdict in _ORDER if counts[verdict])
    first = comparisons[0]
    conclusion = f"{first.candidate} against {first.environment}: {tally}."
    margins = {row.margin for row in comparisons if row.verdict == "same" and row.margin}
    if len(margins) == 1:
        conclusion += f" Same is within ±{100 * min(margins):.3g}%."
    elif margins:
        conclusion += f" Same is within ±{100 * min(margins):.3g}%, or a metric's smallest change."
    return conclusion


def _counted(count: int, verdict: str) -> str:
    if count > 1 and verdict in NOUNS:
        return f"{count} {verdict}s"
    return f"{count} {verdict}"
