"""The `benchmarker` command."""

import os
import sys
from collections.abc import Generator
from pathlib import Path

from benchmark_ops.compat.base import ToolRun, Translation, check_some_timed, timed_results
from benchmark_ops.compat.benchmarker.flags import Flags, to_suite, visible_devices
from benchmark_ops.compat.benchmarker.result_files import as_text, to_document, write
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Summary
from benchmark_ops.report.text import printable
from benchmark_ops.storage.runs import Run


def runs_of(flags: Flags) -> Generator[ToolRun, None, None]:
    yield BenchmarkerRun(flags)


class BenchmarkerRun(ToolRun):
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._translation = to_suite(flags)

    def to_suite(self) -> Translation:
        return self._translation

    def prepare(self) -> None:
        _check_folder(self._flags.path_out)
        if self._flags.gpu_ids:
            allotted = os.environ.get("CUDA_VISIBLE_DEVICES")
            os.environ["CUDA_VISIBLE_DEVICES"] = visible_devices(self._flags.gpu_ids, allotted)

    def write_results(self, run: Run, summary: Summary) -> None:
        flags = self._flags
        [benchmark] = self._translation.suite["benchmarks"]
        documents = [
            to_document(result, summary, flags, batches=benchmark["steps"])
            for result in timed_results(summary)
        ]
        notes = []
        for document in documents:
            file = write(document)
            notes.append(f"Wrote {file}")
        for result in summary.results:
            if result.status == "skipped":
                notes.append(f"skipped: {result.title}: {result.cause}")
        for document in documents:
            print(as_text(document))
            reason = document["power"].get("reason")
            if reason and (flags.power_rapl or flags.power_nvml):
                notes.append(f"No energy was measured: {reason}")
        print(printable("\n".join(dict.fromkeys(notes))), file=sys.stderr)

    def check_outcome(self, summary: Summary) -> None:
        check_some_timed(summary)


def _check_folder(path_out: Path) -> None:
    """Refuse a path that is a file, or is below one."""
    for path in (path_out, *path_out.absolute().parents):
        if path.exists() and not path.is_dir():
            raise BadInput(f"--path_out: {path_out} is no folder")
