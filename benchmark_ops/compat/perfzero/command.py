"""The `perfzero` command."""

import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark_ops.compat.base import ToolRun, Translation
from benchmark_ops.compat.perfzero.destinations import Destinations
from benchmark_ops.compat.perfzero.downloads import downloads_in, place
from benchmark_ops.compat.perfzero.flags import Flags, to_suite
from benchmark_ops.compat.perfzero.result_files import Document, write_folders
from benchmark_ops.errors import StepFailed
from benchmark_ops.report.text import printable
from benchmark_ops.storage.runs import Run


def runs_of(flags: Flags) -> Generator[ToolRun, None, None]:
    yield PerfZeroRun(flags)


class PerfZeroRun(ToolRun):
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._destinations = Destinations(flags)

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        finally:  # also after an interruption, for the methods that had finished
            causes = self._destinations.send()
            for cause in causes:
                print(printable(cause), file=sys.stderr)
        if causes:
            raise StepFailed("the results were not sent everywhere, and are safe in their folders")

    def to_suite(self) -> Translation:
        return to_suite(self._flags)

    def prepare(self) -> None:
        for url, target in downloads_in(self._flags):
            place(url, target)

    def write_shard(self, run: Run, shard: int) -> None:
        for case in run.plan.cases_of(shard):
            result = run.results(case.id).latest
            if not result:
                continue
            for folder, summary in write_folders(run.store, result, self._flags):
                self._destinations.add(run, folder, summary)
                self._show_trial(folder, summary["benchmark_result"])

    def _show_trial(self, folder: Path, report: Document) -> None:
        if self._flags.debug:
            print(printable((folder / "perfzero.log").read_text()), file=sys.stderr)
        outcome = "succeeded" if report["succeeded"] else "failed"
        print(printable(f"{report['name']}, trial {report['trial_id']}, {outcome}: {folder}"))
