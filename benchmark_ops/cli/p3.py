from typing import Annotated

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.cli.translated import run_tool


def p3(
    tests: Annotated[
        list[str],
        Option("--tests", "-t", metavar="FILE", help="A list of tests; - for stdin. Repeatable."),
    ],
    configs: Annotated[
        list[str] | None,
        Option("--config", "-c", metavar="FILE", help="Keys for every test. Repeatable."),
    ] = None,
    skip: Annotated[int, Option("--skip", "-s", min=0, help="Leave out the first tests.")] = 0,
    num_tests: Annotated[
        int, Option("--num-tests", "-n", min=0, help="Run only this many; 0 for all.")
    ] = 0,
    dump_test_configs: Annotated[
        bool, Option("--dump-test-configs", "-d", help="Check and print the tests; run nothing.")
    ] = False,
    log_level: Annotated[
        int, Option("--log-level", "-l", min=0, help="Above 20, show no progress.")
    ] = 20,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Run commands, with the flags and files of P3 Test Driver."""
    run_tool("p3", locals())
