import sys

from benchmark_ops.cli.arguments import AsJson, Only, Overrides, StoreAddress, SuiteName


def plan(
    suite: SuiteName,
    only: Only = None,
    overrides: Overrides = None,
    store: StoreAddress = None,
    as_json: AsJson = False,
) -> None:
    """List a suite's cases and shards, and the machine time that history predicts."""
    from benchmark_ops.records import Options
    from benchmark_ops.storage.store import open_store
    from benchmark_ops.suite.loading import find_suite, load_suite
    from benchmark_ops.suite.selection import key_values, select, with_listings

    file = find_suite(suite)
    options = Options(only=tuple(only or ()), overrides=key_values(overrides or [], "--set"))
    selection = select(load_suite(file), options, file)

    from benchmark_ops.pipeline.plan import make_plan
    from benchmark_ops.report.terminal import print_plan

    if listed := {
        name for b in selection.suite.benchmarks if b.NEEDS_LISTING for name in b.environment
    }:
        from benchmark_ops.pipeline.resolve import find_pin
        from benchmark_ops.report.progress import show_progress

        show_progress(sys.stderr)
        pins = {name: find_pin(selection, name, file.absolute().parent) for name in sorted(listed)}
        selection = with_listings(selection, pins, options.only)
    planned = make_plan(open_store(store), selection)
    if as_json:
        print(planned.model_dump_json())
    else:
        print_plan(planned)
