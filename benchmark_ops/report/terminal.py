"""Summaries and plans for a terminal."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from benchmark_ops.records import Change, Plan, ProfiledResult, Summary
from benchmark_ops.report.explanations import search_details
from benchmark_ops.report.findings import NOUNS, change_line, finding_details, findings_in, tally
from benchmark_ops.report.numbers import interval, quantity, trial_count
from benchmark_ops.report.resolution import coarse_lines, coverage
from benchmark_ops.report.text import printable

_MOST_IN_DETAIL = 20
_MOST_LISTED = 200
_MOST_KERNELS = 3
_MOST_COARSE = 10  # they come last, and must not push the findings off the screen
_PIPE_WIDTH = 10_000  # wider than any line
_VERDICT_COLOURS = {
    "regression": "red",
    "new_failure": "red",
    "improvement": "green",
    "recovered": "green",
    "new_series": "cyan",
}


def console() -> Console:
    # Never wrap for a pipe, where it would split the paths and values that people search for.
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def new_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def print_summary(summary: Summary, store_address: str) -> None:
    out = console()
    in_detail = len(summary.results) <= _MOST_IN_DETAIL
    # Failures come last, where the eye lands.
    for result in sorted(summary.results, key=lambda result: result.failed):
        status = (result.status, _colour_of(result))
        heading = Text.assemble(status, "  ", (printable(result.title), "bold"))
        name = result.main_metric
        if not in_detail and result.status == "ok" and name:
            metric = result.metrics[name]
            value = f"{quantity(metric.value or 0, metric.unit)}  {interval(metric)}"
            out.print(heading, printable(f" {name} {value}"), soft_wrap=True)
            continue
        out.print(heading, soft_wrap=True)
        if result.metrics:
            out.print(Padding.indent(_metric_table(result), 2))
        print_details(out, _details(result, store_address))
    for name, image in summary.images.items():
        line = f"{name} ran {image.pinned}."
        if image.unmoved_since:
            line += f" Its tag has not moved since run {image.unmoved_since}."
        out.print(printable(line), soft_wrap=True)
    _print_changes(out, summary)
    _print_coverage(out, summary)
    counts = Counter(result.status for result in summary.results)
    said = ", ".join(f"{count} {status}" for status, count in counts.items())
    if summary.changes:
        said += f"; {tally(summary.changes)}"
    kind = "Ad hoc run" if summary.ad_hoc else "Run"
    out.print(f"{kind} {summary.run_id} of {summary.suite}: {said}", style="bold", soft_wrap=True)


def _colour_of(result: ProfiledResult) -> str:
    if result.failed:
        return "red"
    return "green" if result.status == "ok" else "yellow"


def print_findings(out: Console, changes: Sequence[Change]) -> None:
    for finding in reversed(findings_in(changes)):
        verdict = finding[0].verdict
        colour = _VERDICT_COLOURS.get(verdict, "yellow")
        line = Text.assemble((NOUNS[verdict][0], colour), "  ", printable(change_line(finding[0])))
        out.print(line, style="bold", soft_wrap=True)
        print_details(out, finding_details(finding))


def _print_changes(out: Console, summary: Summary) -> None:
    print_findings(out, summary.changes)
    _print_list(out, "still open", [_open_line(change) for change in summary.open_changes])
    _print_list(out, "unsettled", summary.unsettled)
    _print_list(out, "new series", summary.new_series)
    if summary.dismissed:
        line = Text(f"Suspects that measuring again did not bear out: {summary.dismissed}.")
        out.print(line, soft_wrap=True)


def _open_line(change: Change) -> str:
    line = f"{change_line(change)}, since {change.first_bad_run}"
    if change.verdict == "machine":
        return f"{line} (the machine, not a regression)"
    if change.search:
        label, text = search_details(change.search)[0]
        return f"{line}; {label}: {text}"
    return line


def _print_coverage(out: Console, summary: Summary) -> None:
    _print_list(out, "coarse", coarse_lines(summary), _MOST_COARSE)
    sentence = coverage(summary)
    if sentence:
        out.print(sentence, soft_wrap=True)


def _print_list(
    out: Console, label: str, lines: Sequence[str], most: int = _MOST_IN_DETAIL
) -> None:
    for line in lines[:most]:
        out.print(printable(f"{label}: {line}"), soft_wrap=True)
    if len(lines) > most:
        out.print(f"{label}: {len(lines) - most:,} more; --json lists them all", soft_wrap=True)


def print_details(out: Console, details: list[tuple[str, str]]) -> None:
    for label, text in details:
        out.print(Text.assemble((f"  {label}: ", "dim"), printable(text)), soft_wrap=True)
    out.print()


def print_plan(plan: Plan) -> None:
    table = new_table()
    table.add_column("shard", justify="right")
    table.add_column("case", overflow="fold")
    rows = [
        (number, position) for number, shard in enumerate(plan.shards) for position in shard.cases
    ]
    for number, position in rows[:_MOST_LISTED]:
        table.add_row(str(number), printable(plan.cases[position].title))
    if len(rows) > _MOST_LISTED:
        table.add_row("", f"and {len(rows) - _MOST_LISTED:,} more; --json lists them all")
    prediction = "no history yet"
    if plan.predicted_seconds is not None:
        prediction = f"about {quantity(plan.predicted_seconds, 's', 2)}"
        if plan.cases_without_history:
            prediction += f", without the {plan.cases_without_history:,} that have no history"
    counts = f"Cases: {len(plan.cases):,}. Shards: {len(plan.shards):,}."
    console().print(table, f"\n{counts} Machine time: {prediction}.")


def _metric_table(result: ProfiledResult) -> Table:
    table = new_table()
    for heading in ("metric", "value", "95% interval", "better"):
        table.add_column(heading, overflow="fold", header_style="dim")
    for name, metric in result.metrics.items():
        if metric.value is None and not result.failed:
            continue
        value = "none" if metric.value is None else quantity(metric.value, metric.unit)
        table.add_row(name, value, interval(metric), metric.better)
    return table


def _details(result: ProfiledResult, store_address: str) -> list[tuple[str, str]]:
    """Return the lines below a result's metrics, each as a label and a text."""
    details = {"cause": result.cause}
    if result.failed:
        details["owner"] = result.owner
    details["quarantined"] = result.quarantine
    if result.trials:
        details["measured"] = trial_count(result)
    if result.dataset and result.dataset.generated:
        details["data"] = "generated stand-in, not ImageNet"
    details["labels"] = ", ".join(f"{key}={value}" for key, value in result.labels.items())
    details["flagged"] = "; ".join(result.flags)
    details["note"] = "; ".join(result.notes)
    if profile := result.profile:
        top = profile.kernels[:_MOST_KERNELS]
        details["top kernels"] = ", ".join(f"{kernel.name} {kernel.share:.0%}" for kernel in top)
        own = profile.functions[:_MOST_KERNELS]
        details["top functions"] = ", ".join(f"{each.name} {each.share:.0%}" for each in own)
        details["no profile"] = profile.error
        if profile.trace:
            trace = f"{store_address}/{profile.trace}"
            details["trace"] = shlex.join(["benchmark-ops", "trace", trace])
    if result.failed and result.artifacts:
        details["log"] = f"{store_address}/{result.artifacts}/log.txt"
    return [(label, text) for label, text in details.items() if text]
