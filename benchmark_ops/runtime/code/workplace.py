"""Where an environment's trials run, and what they import from."""

import sys
from functools import cached_property
from pathlib import Path

from benchmark_ops.records import Pin
from benchmark_ops.runtime.code.file_kinds import stem
from benchmark_ops.runtime.code.layout import Layout, lay_out
from benchmark_ops.runtime.code.private_copy import PrivateCopy
from benchmark_ops.runtime.code.probe import Probe, probe
from benchmark_ops.runtime.code.shadowing import refuse_working_tree_imports, top_level_modules
from benchmark_ops.runtime.code.suite_code import SuiteCode
from benchmark_ops.runtime.environments import interpreter
from benchmark_ops.runtime.repositories import check_out, import_variables
from benchmark_ops.schema.environment import Environment


class Workplace:
    """The suite's folder, or a private copy if something there would run in place of a pin.

    Making one builds the environment and checks its commits out, and may raise `StepFailed`.
    """

    def __init__(
        self, pin: Pin, environment: Environment, folder: Path, code: SuiteCode | None
    ) -> None:
        self._pin, self._environment, self._suite_folder = pin, environment, folder
        self.python = interpreter(pin, environment, folder)
        self._checkouts = check_out(environment, pin.commits, folder)
        self._variables = import_variables(environment, pin.commits, self._checkouts, folder)
        self._copy: PrivateCopy | None = None
        self.layout: Layout | None = None
        # Nobody pinned the packages of the tool's own interpreter.
        is_pinned = pin.commits or environment.python or self.python != sys.executable
        if code and code.text and is_pinned:
            self.layout = lay_out(code, pin, environment, folder, self.python, self._checkouts)

    @property
    def borrowed(self) -> tuple[str, ...] | None:
        """What trials take from the suite's folder, or None if they run no copy of a commit."""
        if self.layout and self.layout.repository:
            return self.layout.borrowed
        return None

    def installed(self) -> tuple[str, ...]:
        """Return the packages that the interpreter has now."""
        return self._probe.installed()

    def open(self) -> tuple[Path, dict[str, str]]:
        """Return the folder to run in, and the variables through which trials find their code."""
        if not self.layout:
            return self._suite_folder, self._variables
        if not self._copy:
            self._copy = PrivateCopy(self.layout, self._checkouts, list(self._pin.commits))
            try:
                self._refuse_other_imports(self.layout, self._copy)
            except BaseException:
                self.close()
                raise
        return self._copy.folder, self._variables_in(self._copy)

    def close(self) -> None:
        if self._copy:
            self._copy.close()
            self._copy = None

    @cached_property
    def _probe(self) -> Probe:
        return probe(self.python, self._environment.env, set())

    def _variables_in(self, copy: PrivateCopy) -> dict[str, str]:
        commits = self._pin.commits
        return import_variables(self._environment, commits, copy.checkouts, copy.folder)

    def _refuse_other_imports(self, layout: Layout, copy: PrivateCopy) -> None:
        variables = self._environment.env | self._variables_in(copy)
        modules = {stem(module.name) for module in layout.hidden}
        if layout.repository:
            modules |= top_level_modules(self._checkouts / layout.repository)
        refuse_working_tree_imports(modules, layout.root, copy.folder, self.python, variables)
