"""A comparison's answer as a page of its own."""

from html import escape
from pathlib import Path
from string import Template

from benchmark_ops.records import Comparison
from benchmark_ops.report.comparisons import (
    conclusion_of,
    explained,
    headings_of,
    rows_of,
    subject_of,
)
from benchmark_ops.report.explanations import explanation_details

_ASSETS = Path(__file__).parent / "assets"
_TONES = {"regression": "bad", "failed": "bad", "improvement": "good", "same": "quiet"}


def comparison_page(suite: str, run_id: str, comparisons: list[Comparison]) -> str:
    headings = headings_of(comparisons)
    return Template((_ASSETS / "comparison.html").read_text("utf-8")).substitute(
        style=(_ASSETS / "page.css").read_text("utf-8"),
        conclusion=escape(conclusion_of(comparisons)),
        run=escape(f"{suite} · run {run_id}"),
        headings="".join(f"<th>{escape(heading)}</th>" for heading in headings),
        rows="".join(_row(headings, cells) for cells in rows_of(comparisons)),
        explanations="".join(map(_explanation, explained(comparisons))),
    )


def _row(headings: list[str], cells: list[str]) -> str:
    verdict, *others = map(escape, cells)
    contents = [f'<span class="badge {_TONES.get(verdict, "warn")}">{verdict}</span>', *others]
    labelled = zip(map(escape, headings), contents, strict=True)
    row = "".join(f'<td data-label="{label}"><span>{text}</span></td>' for label, text in labelled)
    return f"<tr>{row}</tr>"


def _explanation(row: Comparison) -> str:
    details = explanation_details(row)
    facts = "".join(f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in details)
    return f'<h2>{escape(subject_of(row))}</h2><div class="card"><dl>{facts}</dl></div>'
