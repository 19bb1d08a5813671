"""The `opperf` command."""

from collections.abc import Generator
from pathlib import Path

from benchmark_ops.compat.base import ToolRun, Translation, check_some_timed, timed_results
from benchmark_ops.compat.opperf.flags import Flags, to_suite
from benchmark_ops.compat.opperf.result_files import to_file
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Summary
from benchmark_ops.storage.runs import Run


def runs_of(flags: Flags) -> Generator[ToolRun, None, None]:
    yield OpperfRun(flags)


class OpperfRun(ToolRun):
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        usual_name = f"{flags.framework}_operator_benchmarks.{flags.output_format}"
        self._file = flags.output_file or Path(usual_name)

    def to_suite(self) -> Translation:
        return to_suite(self._flags)

    def prepare(self) -> None:
        if self._file.exists():
            raise BadInput(f"{self._file} already exists")
        if not self._file.parent.is_dir():
            raise BadInput(f"{self._file.parent} is no folder")

    def write_results(self, run: Run, summary: Summary) -> None:
        self._file.write_text(to_file(summary, self._flags.output_format, self._flags.profiler))
        print(f"Timed {len(timed_results(summary))} of {len(summary.results)} cases: {self._file}")

    def check_outcome(self, summary: Summary) -> None:
        check_some_timed(summary)
