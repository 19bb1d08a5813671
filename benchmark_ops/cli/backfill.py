import json
import sys
from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import (
    AsJson,
    Only,
    StoreAddress,
    SuiteName,
    VariedEnvironment,
    VariedRepository,
    WarehouseAddress,
)
from benchmark_ops.errors import StepFailed


def backfill(
    suite: SuiteName,
    commits: Annotated[str, Option(metavar="FIRST..LAST", help="Both ends are measured.")],
    most: Annotated[
        int, Option(min=2, metavar="N", help="Of a longer range, measure so many, evenly spaced.")
    ] = 50,
    environment: VariedEnvironment = None,
    repository: VariedRepository = None,
    only: Only = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
    as_json: AsJson = False,
) -> None:
    """Give old commits a history, and find their steps. No alert is sent or closed."""
    from benchmark_ops.pipeline.backfill import backfill as measure
    from benchmark_ops.pipeline.checkout_builds import commits_in, only_environment
    from benchmark_ops.pipeline.publish import publish
    from benchmark_ops.pipeline.steps import NIGHT
    from benchmark_ops.records import Options, Side
    from benchmark_ops.report.backfill import backfill_as_json, print_backfill
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.storage.runs import Run
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.storage.warehouse import open_warehouse
    from benchmark_ops.suite.loading import find_suite, load_suite

    file, options = find_suite(suite), Options(only=tuple(only or ()))
    loaded, opened = load_suite(file), open_store(store)
    index = open_warehouse(opened, warehouse)
    environment = environment or only_environment(loaded, options, file)
    side = Side(environment=environment, repository=repository)
    history = commits_in(loaded, file.parent, side, commits)
    show_progress(sys.stderr)
    measured = list(measure(opened, file, options, side, history, most))
    if as_json:
        print(json.dumps(backfill_as_json(measured)))
    else:
        print_backfill(measured)
    summaries = [summary for _, summary in measured]
    if index.address != opened.address:
        for summary in summaries:
            publish(opened, summary, index)
    for summary in summaries:
        for step in NIGHT:
            for cause in step.unfinished_in(Run(opened, summary.suite, summary.run_id)):
                raise StepFailed(f"in run {summary.run_id}, {cause}")
    results = [result for summary in summaries for result in summary.results]
    if not any(result.status == "ok" for result in results):
        raise StepFailed(f"no commit could be measured: {results[-1].cause}")
