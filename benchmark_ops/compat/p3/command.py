"""The `p3` command."""

import logging
from collections.abc import Generator

from benchmark_ops.compat.base import ToolRun
from benchmark_ops.compat.p3.batch import read_tests
from benchmark_ops.compat.p3.driver import Driver
from benchmark_ops.compat.p3.flags import Flags


def runs_of(flags: Flags) -> Generator[ToolRun, None, None]:
    level = logging.INFO if flags.log_level <= logging.INFO else logging.WARNING
    logging.getLogger("benchmark_ops").setLevel(level)
    tests = read_tests(flags.configs or [], flags.tests)
    driver = Driver(tests, flags.skip, flags.num_tests)
    if flags.dump_test_configs:
        print(driver.dump())
    else:
        yield from driver.runs()
