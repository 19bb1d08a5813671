from typing import Annotated, Any

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.cli.translated import run_tool


def _flag(name: str, about: str, **more: Any) -> Any:
    return Option(f"--{name}", help=about, **more)


def perfzero(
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
    run_tool("perfzero", locals())
