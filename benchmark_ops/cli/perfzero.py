from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.errors import StepFailed

if TYPE_CHECKING:
    from benchmark_ops.storage.runs import Run


def _flag(name: str, about: str, **more: Any) -> Any:
    return Option(f"--{name}", help=about, **more)


def perfzero(
    context: Context,
    benchmark_methods: Annotated[
        list[str] | None,
        _flag(
            "benchmark_methods",
            "module.Class.method or module.Class.filter:REGEX, with commas or repeated.",
        ),
    ] = None,
    benchmark_num_trials: Annotated[int, _flag("benchmark_num_trials", "For each method.")] = 1,
    benchmark_class_type: Annotated[
        str | None,
        _flag("benchmark_class_type", "tf_benchmark gets only the constructor arguments."),
    ] = None,
    perfzero_constructor_args: Annotated[
        str, _flag("perfzero_constructor_args", "A JSON object.")
    ] = "",
    git_repos: Annotated[str | None, _flag("git_repos", "URL[;BRANCH[;HASH]],…")] = None,
    python_path: Annotated[
        str | None,
        _flag("python_path", "Folders in those repositories, or in WORKSPACE/site-packages."),
    ] = None,
    use_cached_site_packages: Annotated[
        bool,
        _flag(
            "use_cached_site_packages",
            "Use the repositories in WORKSPACE/site-packages as they are.",
        ),
    ] = False,
    workspace: Annotated[
        str, _flag("workspace", "Results go to its `output` folder.")
    ] = "workspace",
    root_data_dir: Annotated[str, _flag("root_data_dir", "Passed to the constructor.")] = "/data",
    data_downloads: Annotated[
        str | None, _flag("data_downloads", "URL[;PATH],… to fetch below that folder.")
    ] = None,
    gcs_downloads: Annotated[str | None, _flag("gcs_downloads", "The same.")] = None,
    ml_framework_build_label: Annotated[
        str | None, _flag("ml_framework_build_label", "A label.")
    ] = None,
    execution_label: Annotated[str | None, _flag("execution_label", "A label.")] = None,
    platform_name: Annotated[str | None, _flag("platform_name", "A label.")] = None,
    system_name: Annotated[str | None, _flag("system_name", "A label.")] = None,
    execution_id: Annotated[
        str | None, _flag("execution_id", "The output folder's name. By default, the time.")
    ] = None,
    output_gcs_url: Annotated[
        str | None, _flag("output_gcs_url", "Copy each output folder here.")
    ] = None,
    scratch_gcs_url: Annotated[
        str | None, _flag("scratch_gcs_url", "The constructor's output_dir is below this.")
    ] = None,
    bigquery_project_name: Annotated[
        str | None, _flag("bigquery_project_name", "The project of PerfZero's table.")
    ] = None,
    bigquery_dataset_table_name: Annotated[
        str | None, _flag("bigquery_dataset_table_name", "DATASET.TABLE")
    ] = None,
    result_upload_methods: Annotated[
        str | None, _flag("result_upload_methods", "module.function,… that get each summary.")
    ] = None,
    profiler_enabled_time: Annotated[
        str | None, _flag("profiler_enabled_time", "BEGIN[:END],… in seconds, for one more trial.")
    ] = None,
    tpu_parameters: Annotated[
        str | None, _flag("tpu_parameters", "JSON that names a running TPU.")
    ] = None,
    gcloud_key_file_url: Annotated[str, _flag("gcloud_key_file_url", "", hidden=True)] = "",
    debug: Annotated[bool, _flag("debug", "Print each trial's log.")] = False,
    python: Annotated[str | None, Option(help="An interpreter that has TensorFlow.")] = None,
    timeout: Annotated[str, Option(help="For one trial.")] = "24h",
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Run PerfZero classes, with PerfZero's flags, files and BigQuery table."""
    import sys

    from benchmark_ops.cli.translated import run_translated
    from benchmark_ops.compat.perfzero.destinations import Destinations
    from benchmark_ops.compat.perfzero.downloads import downloads_in, place
    from benchmark_ops.compat.perfzero.flags import flag_for, to_suite
    from benchmark_ops.compat.perfzero.summaries import write_folders
    from benchmark_ops.report.progress import show_progress
    from benchmark_ops.report.text import printable
    from benchmark_ops.suite.loading import check_suite

    flags = context.params | {"benchmark_methods": benchmark_methods}
    suite, destinations = to_suite(flags), Destinations(flags)
    check_suite(suite, flag_for)
    show_progress(sys.stderr)
    for url, target in downloads_in(flags):
        place(url, target)

    def write(run: "Run", shard: int) -> None:
        for case in run.plan.cases_of(shard):
            result = run.results(case.id).latest
            for folder, document in write_folders(run.store, result, flags) if result else ():
                destinations.add(run, folder, document)
                reported = document["benchmark_result"]
                word = "succeeded" if reported["succeeded"] else "failed"
                if debug:
                    print(printable((folder / "perfzero.log").read_text()), file=sys.stderr)
                print(
                    printable(f"{reported['name']}, trial {reported['trial_id']}, {word}: {folder}")
                )

    try:
        with run_translated(suite, flag_for, store, warehouse, after_shard=write):
            pass
    finally:  # also after an interruption, for the methods that had finished
        for cause in (causes := destinations.send()):
            print(printable(cause), file=sys.stderr)
    if causes:
        raise StepFailed("the results were not sent everywhere, and are safe in their folders")
