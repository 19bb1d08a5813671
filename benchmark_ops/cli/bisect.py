import json
import sys
from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import AsJson, Budget, Only, Overrides, StoreAddress, SuiteName
from benchmark_ops.errors import BadInput, StepFailed

Builds = Annotated[str | None, Option(metavar="GOOD,…,BAD", help="In order, with commas.")]


def bisect(
    suite: SuiteName,
    versions: Builds = None,
    commits: Annotated[
        str | None, Option(metavar="GOOD..BAD", help="A range, or a list in order, with commas.")
    ] = None,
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
    from benchmark_ops.records import Comparison, Options, Pairing, Side
    from benchmark_ops.regressions.culprits.bisection import bisect as search
    from benchmark_ops.report.bisection import bisection_as_json, bisection_as_text
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.report.text import printable
    from benchmark_ops.runtime.commit_ranges import commits_between
    from benchmark_ops.schema.fields import duration_of
    from benchmark_ops.suite.builds import paired, repository_of
    from benchmark_ops.suite.loading import find_suite, load_suite
    from benchmark_ops.suite.selection import key_values, select

    key, names = _given_builds(
        version=versions, commit=commits, image_tag=image_tags, environment=environments
    )
    if image_tags and not cluster_from_variables():
        raise BadInput("images run in pods: set the BENCHMARK_OPS_KUBERNETES_* variables")
    options = Options(only=tuple(only or ()), overrides=key_values(overrides or [], "--set"))
    loaded, seconds = load_suite(file := find_suite(suite)), duration_of(budget, "--budget")
    used = list(select(loaded, options, file).suite.environments)
    if not environment and not environments and len(used) > 1:
        raise BadInput(f"give --environment: the benchmarks use {', '.join(used)}")
    shared = {"environment": environment or used[0], "package": package, "repository": repository}
    if key == "commit" and len(names) == 1 and ".." in names[0]:
        first, last = _ends_of(names[0])
        _, source = repository_of(loaded, Side.model_validate(shared))
        names = commits_between(source.url, file.parent, first, last)
    if len(names) < 2:
        raise BadInput("give two or more builds: a good one first, and a bad one last")
    builds = [Side.model_validate(shared | {key: name}) for name in names]

    def compare(baseline: Side, candidate: Side, only: tuple[str, ...] | None) -> list[Comparison]:
        pairing = Pairing(baseline=baseline, candidate=candidate, budget=seconds, is_rough=True)
        chosen = options.model_copy(update={"pairing": pairing, "only": only or options.only})
        return run_comparison(store, file, chosen, airflow=bool(image_tags))

    for build in builds:  # so that a slip is found before anything is measured
        paired(loaded, Pairing(baseline=builds[0], candidate=build))
    show_progress(sys.stderr)
    found = search(builds, compare)
    if as_json:
        print(json.dumps(bisection_as_json(found, key)))
    else:
        print(printable(bisection_as_text(found, key)))
    if found.doubt:
        raise StepFailed(found.doubt)


def _given_builds(**lists: str | None) -> tuple[str, list[str]]:
    """Return the field in which the builds differ, and its values."""
    given = {key: text for key, text in lists.items() if text}
    if len(given) != 1:
        raise BadInput("give one of --versions, --commits, --image-tags and --environments")
    [(key, text)] = given.items()
    names = [name.strip() for name in text.replace(",", "\n").splitlines()]
    return key, list(dict.fromkeys(filter(None, names)))


def _ends_of(commit_range: str) -> tuple[str, str]:
    first, _, last = commit_range.partition("..")
    if not first or last.startswith("."):
        raise BadInput(f"--commits: write a range as GOOD..BAD, not as {commit_range}")
    return first, last or "HEAD"
