import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmark_ops.cli.arguments import StoreAddress


def airflow(
    suites: Annotated[
        list[str] | None,
        Argument(
            metavar="[SUITE]...",
            help="Suites, or one folder from `init`. By default the current folder if it is one, "
            "or else smoke and nightly.",
        ),
    ] = None,
    port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = 8080,
    store: StoreAddress = None,
    home: Annotated[
        Path | None,
        Option(metavar="DIR", help="For Airflow's database and logs. By default one per store."),
    ] = None,
    schedule: Annotated[
        bool, Option("--schedule", help="Follow schedules. The latest missed run starts at once.")
    ] = False,
) -> None:
    """Start a local Airflow with the suites' DAGs and the Trends page."""
    from benchmark_ops.airflow.local_server import USER, Ready, default_home, serve
    from benchmark_ops.report.text import printable
    from benchmark_ops.storage.store import open_store

    address = open_store(store).address

    def announce(ready: Ready) -> None:
        for error in ready.import_errors:
            print(f"warning: {printable(error)}", file=sys.stderr)
        lines = {
            "Airflow": ready.address,
            "Username": USER,
            "Password": ready.password,
            "Trends": f"{ready.address}/plugin/trends",
            "DAGs": ", ".join(ready.dags),
            "Schedules": "on" if schedule else "off, so trigger a DAG; --schedule turns them on",
            "Store": address,
            "Home": ready.home,
        }
        print(*(f"{key + ':':11}{value}" for key, value in lines.items()), sep="\n")
        print("Ctrl-C stops it.", flush=True)

    print("Starting Airflow…", file=sys.stderr)
    serve(suites or [], address, home or default_home(address), port, schedule, announce)
