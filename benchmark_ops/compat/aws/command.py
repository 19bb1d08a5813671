"""The `aws` command."""

from collections.abc import Generator
from pathlib import Path

from benchmark_ops.compat.aws.flags import Flags, to_suite
from benchmark_ops.compat.aws.imagenet import provide
from benchmark_ops.compat.aws.result_files import RESULT_FILE, write_files
from benchmark_ops.compat.base import ToolRun, Translation
from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Summary
from benchmark_ops.report.text import printable
from benchmark_ops.storage.runs import Run


def runs_of(flags: Flags) -> Generator[ToolRun, None, None]:
    yield AwsRun(flags)


class AwsRun(ToolRun):
    def __init__(self, flags: Flags) -> None:
        self._flags = flags

    def to_suite(self) -> Translation:
        return to_suite(self._flags)

    def prepare(self) -> None:
        provide(self._flags.data_set, self._flags.data_source)
        RESULT_FILE.unlink(missing_ok=True)  # or a failure would leave the last run's numbers

    def write_results(self, run: Run, summary: Summary) -> None:
        [result] = summary.results
        log_file = Path(f"{self._flags.task_name}.log")
        figures = write_files(run, result, log_file, self._flags.metrics_suffix)
        for key, value in figures.items():
            print(printable(f"{key}: {value}"))

    def check_outcome(self, summary: Summary) -> None:
        [result] = summary.results
        if result.status == "skipped":
            raise StepFailed(f"nothing was run: {result.cause}")
