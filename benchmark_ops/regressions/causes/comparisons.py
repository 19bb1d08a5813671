"""Explains a comparison as a night explains a change."""

from benchmark_ops.measurement.paired_comparison import PairedComparison
from benchmark_ops.records import Comparison
from benchmark_ops.regressions.causes.differences import build_differences, moved_kernels
from benchmark_ops.regressions.causes.functions import moved_functions


def explained_rows(comparison: PairedComparison, candidate: str) -> list[Comparison]:
    """Return its rows. Those that have changed say what differs, and what moved."""
    return [
        _explained(row, comparison) if row.has_changed else row
        for row in comparison.comparisons(candidate)
    ]


def _explained(row: Comparison, comparison: PairedComparison) -> Comparison:
    found = build_differences(*comparison.provenances)
    row = row.model_copy(update={"differences": tuple(found)})
    if not comparison.profiles or row.unit == "B":
        return row
    good, bad = comparison.profiles
    has_other_packages = any(difference.kind == "package" for difference in found)
    moves = moved_functions(good.calls, bad.calls, row, has_other_packages)
    moves["kernels"] = tuple(moved_kernels(good.kernels, bad.kernels))
    return row.model_copy(update=moves)
