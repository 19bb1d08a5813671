import glob
import json
import sys
from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import (
    AsJson,
    Budget,
    Only,
    Overrides,
    StoreAddress,
    SuiteName,
    VariedEnvironment,
    VariedRepository,
)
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
    environment: VariedEnvironment = None,
    package: Annotated[
        str | None, Option(metavar="NAME", help="That has the versions. By default the framework.")
    ] = None,
    repository: VariedRepository = None,
    only: Only = None,
    overrides: Overrides = None,
    budget: Budget = None,
    store: StoreAddress = None,
    as_json: AsJson = False,
) -> None:
    """Name the first bad one in a list of versions, commits, image tags or environments."""
    from benchmark_ops.cli.compare import run_comparison
    from benchmark_ops.cluster.settings import cluster_from_variables
    from benchmark_ops.pipeline.checkout_builds import (
        at_commit,
        commits_in,
        only_environment,
        used_environments,
    )
    from benchmark_ops.records import Comparison, Followed, Options, Pairing, Side
    from benchmark_ops.regressions.culprits.bisection import bisect as search
    from benchmark_ops.report.bisection import bisection_as_json, bisection_as_text
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.report.text import printable
    from benchmark_ops.runtime.repositories.ranges import is_revert
    from benchmark_ops.schema.fields import duration_of
    from benchmark_ops.suite.builds import paired
    from benchmark_ops.suite.loading import find_suite, load_suite
    from benchmark_ops.suite.selection import key_values

    key, names = _given_builds(
        version=versions, commit=commits, image_tag=image_tags, environment=environments
    )
    if image_tags and not cluster_from_variables():
        raise BadInput("images run in pods: set the BENCHMARK_OPS_KUBERNETES_* variables")
    options = Options(only=tuple(only or ()), overrides=key_values(overrides or [], "--set"))
    loaded, seconds = load_suite(file := find_suite(suite)), duration_of(budget, "--budget")
    if environments:
        environment = used_environments(loaded, options, file)[0]
    environment = environment or only_environment(loaded, options, file)
    side = Side(environment=environment, package=package, repository=repository)
    reverts = []
    if key == "commit" and len(names) == 1 and ".." in names[0]:
        history = commits_in(loaded, file.parent, side, names[0])
        names = [commit.hash for commit in history]
        reverts = [number for number, commit in enumerate(history) if is_revert(commit.subject)]
    if len(names) < 2:
        raise BadInput("give two or more builds: a good one first, and a bad one last")
    if key == "commit":
        builds = [at_commit(loaded, file.parent, side, name) for name in names]
    else:
        builds = [side.model_copy(update={key: name}) for name in names]

    def compare(baseline: Side, candidate: Side, followed: Followed | None) -> list[Comparison]:
        pairing = Pairing(
            baseline=baseline,
            candidate=candidate,
            budget=seconds,
            is_rough=True,
            is_bisecting=True,
            followed=followed,
        )
        only = (glob.escape(followed.benchmark),) if followed else options.only
        chosen = options.model_copy(update={"pairing": pairing, "only": only})
        return run_comparison(store, file, chosen, airflow=bool(image_tags))

    for build in builds:  # so that a slip is found before anything is measured
        paired(loaded, Pairing(baseline=builds[0], candidate=build))
    show_progress(sys.stderr)
    found = search(builds, compare, reverts)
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
