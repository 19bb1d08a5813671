"""Comparisons as JUnit XML, which CI systems show as test results."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from benchmark_ops.records import Comparison
from benchmark_ops.report.comparisons import is_unjudged, outcome_of, subject_of
from benchmark_ops.report.explanations import explanation_details

# An inconclusive comparison is skipped, since it would read as a pass otherwise.
_OUTCOMES = {
    "regression": "failure",
    "failed": "error",
    "inconclusive": "skipped",
    "skipped": "skipped",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_junit(tables: list[list[Comparison]], is_check: bool = False) -> str:
    """Return a test case for each metric of each case. In a check, one not judged is an error."""
    root = Element("testsuites")
    for comparisons in tables:
        _add_suite(root, comparisons, is_check)
    indent(root)
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode")) + "\n"


def _add_suite(root: Element, comparisons: list[Comparison], is_check: bool) -> None:
    outcomes = [
        "error" if is_check and is_unjudged(row) else _OUTCOMES.get(row.verdict)
        for row in comparisons
    ]
    first = comparisons[0]
    suite = SubElement(
        root,
        "testsuite",
        name=f"{first.candidate} against {first.environment}",
        tests=str(len(comparisons)),
        failures=str(outcomes.count("failure")),
        errors=str(outcomes.count("error")),
        skipped=str(outcomes.count("skipped")),
    )
    metrics_of_case = Counter(row.id for row in comparisons)
    for row, outcome in zip(comparisons, outcomes, strict=True):
        _add_test(suite, row, outcome, row.seconds / metrics_of_case[row.id])


def _add_test(suite: Element, comparison: Comparison, outcome: str | None, seconds: float) -> None:
    name, message = subject_of(comparison), outcome_of(comparison)
    test = SubElement(
        suite, "testcase", classname=comparison.benchmark, name=name, time=f"{seconds:.3f}"
    )
    details = [f"{label}: {text}" for label, text in explanation_details(comparison)]
    text = "\n".join([message, *details])
    if outcome:
        SubElement(test, outcome, message=message).text = text
    else:
        SubElement(test, "system-out").text = text
