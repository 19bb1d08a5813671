"""Comparisons for a terminal and for a pull request."""

from collections import Counter

from benchmark_ops.records import Comparison
from benchmark_ops.report.findings import NOUNS, percent_change
from benchmark_ops.report.numbers import quantity
from benchmark_ops.report.terminal import console, new_table
from benchmark_ops.report.text import inert_in_markdown, printable

_ORDER = ("regression", "failed", "different", "improvement", "inconclusive", "same", "skipped")
_MOST_UNFOLDED = 10


def print_comparisons(comparisons: list[Comparison]) -> None:
    table = new_table()
    for heading in _headings(comparisons):
        table.add_column(printable(heading), overflow="fold")
    for row in _rows(comparisons):
        table.add_row(*map(printable, row))
    console().print(table, f"\n{printable(_conclusion(comparisons))}")


def as_markdown(comparisons: list[Comparison]) -> str:
    """A long table has what did not change folded away."""

    def table(some: list[Comparison]) -> str:
        rows = [_headings(comparisons), *_rows(some)]
        lines = [f"| {' | '.join(map(inert_in_markdown, row))} |" for row in rows]
        return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])

    is_long = len(comparisons) > _MOST_UNFOLDED
    folded = [it for it in comparisons if is_long and it.verdict in ("same", "skipped")]
    shown = [it for it in comparisons if not (is_long and it.verdict in ("same", "skipped"))]
    parts = [
        f"**{inert_in_markdown(_conclusion(comparisons))}**",
        *([table(shown)] if shown else []),
    ]
    if folded:
        parts.append(
            f"<details><summary>{len(folded)} more</summary>\n\n{table(folded)}\n\n</details>"
        )
    return "\n\n".join(parts) + "\n"


def _headings(comparisons: list[Comparison]) -> list[str]:
    sides = [comparisons[0].environment, comparisons[0].candidate]
    return ["verdict", "case", "metric", *sides, "change (95% interval)"]


def _rows(comparisons: list[Comparison]) -> list[list[str]]:
    rows = []
    for it in sorted(
        comparisons, key=lambda it: (_ORDER.index(it.verdict), -abs((it.ratio or 1) - 1))
    ):
        params = ", ".join(f"{key}={value}" for key, value in (it.params | it.spellings).items())
        values = (it.baseline_value, it.candidate_value)
        rows.append(
            [
                it.verdict,
                f"{it.benchmark} [{params}]" if params else it.benchmark,
                f"{it.metric} ({it.better} is better)" if it.better else it.metric or "",
                *("" if value is None else quantity(value, it.unit) for value in values),
                percent_change(it) or it.cause or "",
            ]
        )
    return rows


def _conclusion(comparisons: list[Comparison]) -> str:
    counts, first = Counter(str(it.verdict) for it in comparisons), comparisons[0]
    said = ", ".join(
        f"{counts[verdict]} {verdict}{'s' * (counts[verdict] > 1 and verdict in NOUNS)}"
        for verdict in _ORDER
        if counts[verdict]
    )
    margin = next(
        (f" Same is within ±{it.margin:.0%}." for it in comparisons if it.verdict == "same"), ""
    )
    return f"{first.candidate} against {first.environment}: {said}.{margin}"
