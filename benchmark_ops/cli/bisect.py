import json
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from benchmark_ops.cli.arguments import AsJson, Budget, Only, Overrides, StoreAddress, SuiteName
from benchmark_ops.errors import BadInput, StepFailed

if TYPE_CHECKING:
    from benchmark_ops.pipeline.bisect import Bisection

Builds = Annotated[str | None, Option(metavar="GOOD,…,BAD", help="In order, with commas.")]


def bisect(
    suite: SuiteName,
    versions: Builds = None,
    commits: Builds = None,
    image_tags: Builds = None,
    environments: Builds = None,
    environment: Annotated[
        str | None, Option(metavar="ENV", help="The one to vary, if the benchmarks use several.")
    ] = None,
    package: Annotated[
        str | None, Option(metavar="NAME", help="That has the versions. By default the framework.")
    ] = None,
    repository: Annotated[
        str | None, Option(metavar="NAME", help="That has the commits, if there are several.")
    ] = None,
    only: Only = None,
    overrides: Overrides = None,
    budget: Budget = None,
    store: StoreAddress = None,
    as_json: AsJson = False,
) -> None:
    """Name the first bad one in a list of versions, commits, image tags or environments."""
    from benchmark_ops.cli.compare import run_comparison
    from benchmark_ops.cluster.settings import cluster_from_variables
    from benchmark_ops.pipeline.bisect import bisect as search
    from benchmark_ops.records import Comparison, Options, Pairing, Side
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.schema.fields import duration_of
    from benchmark_ops.suite.builds import paired
    from benchmark_ops.suite.loading import find_suite, load_suite
    from benchmark_ops.suite.selection import key_values, select

    lists = {
        "version": versions,
        "commit": commits,
        "image_tag": image_tags,
        "environment": environments,
    }
    given = {
        key: text.replace(",", "\n").strip().splitlines() for key, text in lists.items() if text
    }
    if len(given) != 1:
        raise BadInput("give one of --versions, --commits, --image-tags and --environments")
    [(key, names)] = given.items()
    if len(names := list(dict.fromkeys(filter(None, map(str.strip, names))))) < 2:
        raise BadInput("give two or more builds: a good one first, and a bad one last")
    if image_tags and not cluster_from_variables():
        raise BadInput("images run in pods: set the BENCHMARK_OPS_KUBERNETES_* variables")
    options = Options(only=tuple(only or ()), overrides=key_values(overrides or [], "--set"))
    loaded, seconds = load_suite(file := find_suite(suite)), duration_of(budget, "--budget")
    used = list(select(loaded, options, file).suite.environments)
    if not environment and not environments and len(used) > 1:
        raise BadInput(f"give --environment: the benchmarks use {', '.join(used)}")
    shared = {"environment": environment or used[0], "package": package, "repository": repository}
    builds = {name: Side.model_validate(shared | {key: name}) for name in names}

    def pairing(build: Side) -> Pairing:
        return Pairing(baseline=builds[names[0]], candidate=build, budget=seconds, is_rough=True)

    def compare(build: Side, only: tuple[str, ...] | None) -> list[Comparison]:
        chosen = options.model_copy(
            update={"pairing": pairing(build), "only": only or options.only}
        )
        return run_comparison(store, file, chosen, airflow=bool(image_tags))

    for build in builds.values():
        paired(loaded, pairing(build))  # so that a slip is found before anything is measured
    show_progress(sys.stderr)
    found = search(list(builds.values()), compare)
    _print_bisection(found, key, as_json)
    if len(found.first_bad) > 1:
        raise StepFailed("some builds could not be judged, so more than one is left")


def _print_bisection(found: "Bisection", key: str, as_json: bool) -> None:
    """`key` is the field in which the builds differ."""
    from benchmark_ops.report.findings import percent_change
    from benchmark_ops.report.text import printable

    last_good = getattr(found.last_good, key)
    suspects = [getattr(build, key) for build in found.first_bad]
    if as_json:
        outcome = {
            "last_good": last_good,
            "first_bad": suspects[0] if len(suspects) == 1 else None,
            "suspects": suspects,
            "comparisons": [comparison.model_dump(mode="json") for comparison in found.tried],
        }
        print(json.dumps(outcome))
        return
    lines = [f"{found.tried[0].title} {found.tried[0].metric}"]
    for comparison in found.tried:
        detail = percent_change(comparison) or comparison.cause
        lines.append(f"  {comparison.candidate}: {comparison.verdict} {detail}")
    lines.append("A build is bad if it shows a third of the last one's regression.")
    lines.append(f"Last good: {last_good}. First bad: {' or '.join(suspects)}.")
    print(printable("\n".join(lines)))
