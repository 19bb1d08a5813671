import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from benchmark_ops.cli.arguments import (
    AsJson,
    Budget,
    Only,
    Overrides,
    Profiling,
    StoreAddress,
    SuiteName,
    ThroughAirflow,
)
from benchmark_ops.errors import BadInput

if TYPE_CHECKING:
    from benchmark_ops.records import Comparison, Options, Pairing


def compare(
    suite: SuiteName,
    base: Annotated[
        str | None,
        Option(metavar="REF", help="Compare the working tree with its merge base with this."),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="ENV", help="The environment to compare with.")
    ] = None,
    candidate: Annotated[
        str | None, Option(metavar="ENV", help="The environment under test.")
    ] = None,
    candidate_version: Annotated[
        str | None, Option(metavar="VERSION", help="Override the candidate's framework version.")
    ] = None,
    package: Annotated[
        str | None, Option(metavar="NAME", help="That has the version. By default the framework.")
    ] = None,
    only: Only = None,
    overrides: Overrides = None,
    budget: Budget = None,
    profile: Profiling = True,
    airflow: ThroughAirflow = False,
    store: StoreAddress = None,
    as_json: AsJson = False,
    markdown: Annotated[bool, Option("--markdown", help="Print for a pull request.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> None:
    """Compare two builds on this machine, in short turns: a branch's, or two environments."""
    from benchmark_ops.pipeline.compare import judge_comparisons, refuse_unjudged
    from benchmark_ops.records import Options, Pairing, Side
    from benchmark_ops.report.junit import as_junit
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.schema.fields import duration_of
    from benchmark_ops.suite.loading import find_suite
    from benchmark_ops.suite.selection import key_values

    if as_json and markdown:
        raise BadInput("give --json or --markdown, not both")
    if package and not candidate_version:
        raise BadInput("--package needs --candidate-version")
    if junit and junit.is_dir():
        raise BadInput(f"--junit: {junit} is a folder")
    if base and (baseline or candidate or candidate_version or airflow):
        raise BadInput("--base takes no --baseline, --candidate, --candidate-version or --airflow")
    file, seconds = find_suite(suite), duration_of(budget, "--budget")
    settings = key_values(overrides or [], "--set")
    options = Options(only=tuple(only or ()), overrides=settings, profile=profile)
    if base:
        pairings = _against_base(file, options, base)
    elif baseline and candidate:
        new = Side(environment=candidate, version=candidate_version, package=package)
        pairings = [Pairing(baseline=Side(environment=baseline), candidate=new)]
    else:
        raise BadInput("give --base, or both --baseline and --candidate")

    show_progress(sys.stderr)
    tables = []
    for pairing in pairings:
        update = {"pairing": pairing.model_copy(update={"budget": seconds})}
        tables.append(run_comparison(store, file, options.model_copy(update=update), airflow))
    _print(tables, as_json, markdown)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_text(as_junit(tables, is_check=bool(base)), encoding="utf-8")
    comparisons = [row for table in tables for row in table]
    judge_comparisons(comparisons)
    if base:
        refuse_unjudged(comparisons)


def _against_base(file: Path, options: "Options", base: str) -> list["Pairing"]:
    from benchmark_ops.pipeline.checkout_builds import against_base, used_environments
    from benchmark_ops.suite.loading import load_suite

    suite = load_suite(file)
    return against_base(suite, file.parent, used_environments(suite, options, file), base)


def _print(tables: list[list["Comparison"]], as_json: bool, markdown: bool) -> None:
    from benchmark_ops.report.comparisons import as_markdown, print_comparisons

    if as_json:
        rows = [row.model_dump(mode="json") for table in tables for row in table]
        print(json.dumps({"comparisons": rows}))
    elif markdown:
        print("\n".join(map(as_markdown, tables)), end="")
    else:
        for table in tables:
            print_comparisons(table)


def run_comparison(
    store: str | None, file: Path, options: "Options", airflow: bool
) -> list["Comparison"]:
    from benchmark_ops.pipeline.compare import comparisons_of
    from benchmark_ops.pipeline.in_order import compare_steps
    from benchmark_ops.pipeline.start import start
    from benchmark_ops.storage.store import open_store

    if airflow:
        from benchmark_ops.airflow.one_run import run_through_airflow

        return comparisons_of(run_through_airflow(open_store(store), None, file, options))
    return compare_steps(start(open_store(store), file, options))
