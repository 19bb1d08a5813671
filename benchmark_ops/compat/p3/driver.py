"""Goes through a batch in order. Each attempt is a run, so an interruption loses only that one."""

import json
import logging
import tempfile
import uuid
from collections.abc import Generator
from pathlib import Path

from benchmark_ops.compat.p3 import records
from benchmark_ops.compat.p3.attempt import Attempt
from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.flags import left_out, to_suite
from benchmark_ops.compat.p3.privacy import passwords_in, without_passwords
from benchmark_ops.compat.p3.result_files import check_templates
from benchmark_ops.compat.p3.templates import MissingKey
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import scrub
from benchmark_ops.suite.loading import check_suite

log = logging.getLogger(__name__)


class Driver:
    def __init__(self, tests: list[P3Test], skip: int, count: int) -> None:
        self._size = min(len(tests), skip + count) if count else len(tests)
        self._tests = dict(list(enumerate(tests, 1))[skip : self._size])  # by sequence
        if not self._tests:
            raise BadInput(f"no test to run: the files hold {len(tests)}, and --skip is {skip}")
        self._batch = str(uuid.uuid4())
        self._is_all_delivered = True

    def dump(self) -> str:
        """Return the tests as JSON. They often lack their config here, so a missing key warns."""
        missing: dict[str, list[str]] = {}
        for sequence, test in self._tests.items():
            try:
                self._check(sequence, test)
            except MissingKey as error:
                missing.setdefault(str(error), []).append(test.where)
        for cause, places in missing.items():
            log.warning("%s (%d tests in all): %s", places[0], len(places), cause)
        self._tell_what_is_left_out()
        log.info("There are %d tests", len(self._tests))
        shown = [
            without_passwords(test.keys, passwords_in(test.keys))
            | {"test_driver_version": records.DRIVER_VERSION}
            for test in self._tests.values()
        ]
        return json.dumps(shown, sort_keys=True, indent=4)

    def runs(self) -> Generator[Attempt, None, None]:
        """Check every test, then yield the attempts at each until one passes."""
        for sequence, test in self._tests.items():
            try:
                self._check(sequence, test)
            except MissingKey as error:
                raise BadInput(f"{test.where}: {error}") from None
        for file in {test.settings.test_driver_log_filename for test in self._tests.values()}:
            if file:
                _also_log_to(Path(file))
        self._tell_what_is_left_out()
        failed = 0
        for sequence, test in self._tests.items():
            has_passed = yield from self._attempts_at(sequence, test)
            if not has_passed:
                failed += 1
        log.info("Test Batch UUID: %s", self._batch)
        if failed:
            raise StepFailed(f"{failed} of {len(self._tests)} tests failed")
        if not self._is_all_delivered:
            raise StepFailed("every test passed, but not every result was delivered: see above")
        log.info("All %d tests completed", len(self._tests))

    def _check(self, sequence: int, test: P3Test) -> None:
        values = records.begin(test, self._batch, sequence, self._size, 1)
        try:
            translation = to_suite(test, values, Path("/"))
            check_suite(translation.suite, translation.where)
            check_templates(test, values)
        except MissingKey:
            raise
        except BadInput as error:
            raise BadInput(f"{test.where}: {error}") from None

    def _tell_what_is_left_out(self) -> None:
        notes = []
        for test in self._tests.values():
            notes += [scrub(note, passwords_in(test.keys)) for note in left_out(test)]
        for note in dict.fromkeys(notes):
            log.warning("%s", note)

    def _attempts_at(self, sequence: int, test: P3Test) -> Generator[Attempt, None, bool]:
        """Yield the attempts at one test, and return whether it passed."""
        if test.settings.noop:
            log.info("test %d is `noop`, so nothing is run", sequence)
            return True
        for number in range(1, test.settings.max_test_attempts + 1):
            values = records.begin(test, self._batch, sequence, self._size, number)
            with tempfile.TemporaryDirectory() as private:
                attempt = Attempt(test, values, transcripts=Path(private))
                yield attempt
            if not attempt.is_delivered:
                self._is_all_delivered = False
            if attempt.has_passed:
                return True
        return False


def _also_log_to(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s [%(levelname)s] %(message)s"))
    logging.getLogger("benchmark_ops").addHandler(handler)
