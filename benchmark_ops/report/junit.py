"""Comparisons as JUnit XML, which CI systems show as test results."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from benchmark_ops.records import Comparison
from benchmark_ops.report.comparisons import outcome_of, subject_of

# An inconclusive comparison is skipped, since it would read as a pass otherwise.
_OUTCOMES = {
    "regression": "failure",
    "failed": "error",
    "inconclusive": "skipped",
    "skipped": "skipped",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_junit(comparisons: list[Comparison]) -> str:
    """Return a test case for each metric of each case."""
    first = comparisons[0]
    counts = Counter(_OUTCOMES.get(comparison.verdict) for comparison in comparisons)
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name=f"{first.candidate} against {first.environment}",
        tests=str(len(comparisons)),
        failures=str(counts["failure"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
    )
    metrics_of_case = Counter(comparison.id for comparison in comparisons)
    for comparison in comparisons:
        _add_test(suite, comparison, comparison.seconds / metrics_of_case[comparison.id])
    indent(root)
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode")) + "\n"


def _add_test(suite: Element, comparison: Comparison, seconds: float) -> None:
    name, message = subject_of(comparison), outcome_of(comparison)
    test = SubElement(
        suite, "testcase", classname=comparison.benchmark, name=name, time=f"{seconds:.3f}"
    )
    if outcome := _OUTCOMES.get(comparison.verdict):
        SubElement(test, outcome, message=message).text = message
    else:
        SubElement(test, "system-out").text = message
