"""Goes through a batch in order. Each attempt is a run, so an interruption loses only that one."""

import json
import logging
import tempfile
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from benchmark_ops.compat.p3 import attempts
from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.following import Follower
from benchmark_ops.compat.p3.privacy import passwords_in, without_passwords
from benchmark_ops.compat.p3.result_files import check_templates, save
from benchmark_ops.compat.p3.templates import MissingKey
from benchmark_ops.compat.p3.to_suite import left_out, to_suite
from benchmark_ops.errors import BadInput, StepFailed, Unavailable
from benchmark_ops.records import Summary
from benchmark_ops.redaction import scrub
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.loading import check_suite

log = logging.getLogger(__name__)

Runner = Callable[
    [dict[str, Any], Callable[[Place], str]], AbstractContextManager[tuple[Run, Summary]]
]


class Driver:
    def __init__(self, tests: list[P3Test], skip: int, count: int) -> None:
        self._size = min(len(tests), skip + count) if count else len(tests)
        self._tests = dict(list(enumerate(tests, 1))[skip : self._size])  # by sequence
        if not self._tests:
            raise BadInput(f"no test to run: the files hold {len(tests)}, and --skip is {skip}")
        self._batch = str(uuid.uuid4())
        self._faults = 0  # in saving or publishing

    def dump(self) -> str:
        """Tests are often looked at without their config, so a missing key is only a warning."""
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
            | {"test_driver_version": attempts.DRIVER_VERSION}
            for test in self._tests.values()
        ]
        return json.dumps(shown, sort_keys=True, indent=4)

    def run(self, runner: Runner) -> None:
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
            try:
                failed += not self._passes(sequence, test, runner)
            except (KeyboardInterrupt, SystemExit):
                log.warning("interrupted in test %d: go on with --skip %d", sequence, sequence - 1)
                raise
        log.info("Test Batch UUID: %s", self._batch)
        if failed:
            raise StepFailed(f"{failed} of {len(self._tests)} tests failed")
        if self._faults:
            raise StepFailed("every test passed, but not every result was delivered: see above")
        log.info("All %d tests completed", len(self._tests))

    def _check(self, sequence: int, test: P3Test) -> None:
        values = attempts.begin(test, self._batch, sequence, self._size, 1)
        try:
            check_suite(to_suite(test, values, Path("/")), _key_at)
            check_templates(test, values)
        except MissingKey:
            raise
        except BadInput as error:
            raise BadInput(f"{test.where}: {error}") from None

    def _tell_what_is_left_out(self) -> None:
        notes = (scrub(n, passwords_in(t.keys)) for t in self._tests.values() for n in left_out(t))
        for note in dict.fromkeys(notes):
            log.warning("%s", note)

    def _passes(self, sequence: int, test: P3Test, runner: Runner) -> bool:
        if test.settings.noop:
            log.info("test %d is `noop`, so nothing is run", sequence)
            return True
        return any(
            self._attempt(test, attempts.begin(test, self._batch, sequence, self._size, n), runner)
            for n in range(1, test.settings.max_test_attempts + 1)
        )

    def _attempt(self, test: P3Test, values: dict[str, Any], runner: Runner) -> bool:
        log.info("%s, attempt %d", values["test_desc"], values["test_attempt"])
        summary = None
        with tempfile.TemporaryDirectory() as private:
            transcripts = Path(private)
            follower = Follower(transcripts, test.settings.print_output, passwords_in(values))
            try:
                with follower, runner(to_suite(test, values, transcripts), _key_at) as (_, summary):
                    follower.end()
                    self._save(
                        test, attempts.finish(test, values, summary, transcripts, follower.growth)
                    )
            except (StepFailed, Unavailable) as error:
                if summary is None:
                    raise
                if isinstance(error, Unavailable) or not summary.failures:  # else, the verdict
                    self._fault(test, error)
        return summary is not None and not summary.failures

    def _save(self, test: P3Test, record: dict[str, Any]) -> None:
        try:
            if file := save(test, record):
                log.info("recorded in %s", file)
        except StepFailed as error:
            self._fault(test, error)

    def _fault(self, test: P3Test, error: Exception) -> None:
        """The measurement is in the store, so the batch goes on."""
        log.error("%s: %s", test.where, scrub(str(error), passwords_in(test.keys)))
        self._faults += 1


def _key_at(place: Place) -> str:
    ours = {"before": "pre_commands", "monitors": "agents", "json_output": "json_regex"}
    key = str(place[2]) if len(place) > 2 else "test"
    return ours.get(key, "command_env, or a private key" if key == "env" else key)


def _also_log_to(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s [%(levelname)s] %(message)s"))
    logging.getLogger("benchmark_ops").addHandler(handler)
