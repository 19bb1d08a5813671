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
    StoreAddress,
    SuiteName,
    ThroughAirflow,
)
from benchmark_ops.errors import BadInput

if TYPE_CHECKING:
    from benchmark_ops.records import Comparison, Options


def compare(
    suite: SuiteName,
    baseline: Annotated[str, Option(metavar="ENV", help="The environment to compare with.")],
    candidate: Annotated[str, Option(metavar="ENV", help="The environment under test.")],
    candidate_version: Annotated[
        str | None, Option(metavar="VERSION", help="Override the candidate's framework version.")
    ] = None,
    package: Annotated[
        str | None, Option(metavar="NAME", help="That has the version. By default the framework.")
    ] = None,
    only: Only = None,
    overrides: Overrides = None,
    budget: Budget = None,
    airflow: ThroughAirflow = False,
    store: StoreAddress = None,
    as_json: AsJson = False,
    markdown: Annotated[bool, Option("--markdown", help="Print for a pull request.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> None:
    """Compare two environments on this machine, in short turns."""
    from benchmark_ops.pipeline.compare import judge_comparisons
    from benchmark_ops.records import Options, Pairing, Side
    from benchmark_ops.report.comparisons import as_markdown, print_comparisons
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
    pairing = Pairing(
        baseline=Side(environment=baseline),
        candidate=Side(environment=candidate, version=candidate_version, package=package),
        budget=duration_of(budget, "--budget"),
    )
    options = Options(
        only=tuple(only or ()), overrides=key_values(overrides or [], "--set"), pairing=pairing
    )
    show_progress(sys.stderr)
    comparisons = run_comparison(store, find_suite(suite), options, airflow)
    if as_json:
        print(json.dumps({"comparisons": [each.model_dump(mode="json") for each in comparisons]}))
    elif markdown:
        print(as_markdown(comparisons), end="")
    else:
        print_comparisons(comparisons)
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_text(as_junit(comparisons), encoding="utf-8")
    judge_comparisons(comparisons)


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
