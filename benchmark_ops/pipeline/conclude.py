"""Ends a comparison in the DAG."""

from benchmark_ops.pipeline.compare import comparisons_of, judge_comparisons, record_time
from benchmark_ops.report.comparisons import as_markdown, print_comparisons
from benchmark_ops.storage.runs import Run


def conclude(run: Run) -> str:
    """Print the comparison. Store it as Markdown, and return that if all is well."""
    comparisons = comparisons_of(run)
    print_comparisons(comparisons)
    record_time(run)
    markdown, key = as_markdown(comparisons), f"{run.folder}/comparison.md"
    content = markdown.encode()
    if not run.store.create(key, content) and run.store.read(key) != content:
        run.store.replace(key, content)  # a task was cleared, and compared again
    judge_comparisons(comparisons)
    return markdown
