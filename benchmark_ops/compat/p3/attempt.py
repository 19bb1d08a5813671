"""One attempt at one test: its run, its output as it comes, and its record."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import ToolRun, Translation
from benchmark_ops.compat.p3 import records
from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.flags import to_suite
from benchmark_ops.compat.p3.following import Follower
from benchmark_ops.compat.p3.privacy import passwords_in
from benchmark_ops.compat.p3.result_files import save
from benchmark_ops.errors import StepFailed, Unavailable
from benchmark_ops.records import Summary
from benchmark_ops.redaction import scrub
from benchmark_ops.storage.runs import Run

log = logging.getLogger(__name__)


class Attempt(ToolRun):
    def __init__(self, test: P3Test, values: dict[str, Any], transcripts: Path) -> None:
        self._test = test
        self._values = values
        self._transcripts = transcripts
        self._follower = Follower(transcripts, test.settings.print_output, passwords_in(values))
        self._is_measured = False
        self.has_passed = False
        self.is_delivered = True  # to its result file and the warehouse

    @contextmanager
    def running(self) -> Iterator[None]:
        log.info("%s, attempt %d", self._values["test_desc"], self._values["test_attempt"])
        try:
            with self._follower:
                yield
        except (StepFailed, Unavailable) as error:
            if not self._is_measured:
                raise
            # Otherwise it is only the verdict on a failed test, which the batch counts.
            if self.has_passed or isinstance(error, Unavailable):
                self._note_undelivered(error)
        except (KeyboardInterrupt, SystemExit):
            sequence = self._values["sequence_in_test_batch"]
            log.warning("interrupted in test %d: go on with --skip %d", sequence, sequence - 1)
            raise

    def to_suite(self) -> Translation:
        return to_suite(self._test, self._values, self._transcripts)

    def write_results(self, run: Run, summary: Summary) -> None:
        self._is_measured = True
        self.has_passed = not summary.failures
        self._follower.end()
        growth = self._follower.growth
        record = records.finish(self._test, self._values, summary, self._transcripts, growth)
        try:
            file = save(self._test, record)
        except StepFailed as error:
            self._note_undelivered(error)
            return
        if file:
            log.info("recorded in %s", file)

    def _note_undelivered(self, error: Exception) -> None:
        """The measurement is in the store, so the batch goes on."""
        log.error("%s: %s", self._test.where, scrub(str(error), passwords_in(self._test.keys)))
        self.is_delivered = False
