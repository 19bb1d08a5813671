"""Ends a comparison in the DAG."""

from benchmark_ops.pipeline.compare import comparisons_of, judge_comparisons
from benchmark_ops.report.comparisons import as_markdown
from benchmark_ops.storage.runs import Run


def conclude(run: Run) -> str:
    """Print and store the comparison as Markdown, and return that if all is well."""
    comparisons = comparisons_of(run)
    markdown = as_markdown(comparisons)
    print(markdown)
    run.store.create(f"{run.folder}/comparison.md", markdown.encode())
    judge_comparisons(comparisons)
    return markdown
