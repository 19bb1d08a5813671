"""Where an environment's trials run, and what they import from."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from benchmark_ops.records import Pin
from benchmark_ops.runtime.code.file_kinds import stem
from benchmark_ops.runtime.code.file_version import FileVersion
from benchmark_ops.runtime.code.layout import Layout, is_pinned, lay_out
from benchmark_ops.runtime.code.pinned_trees import PinnedTree
from benchmark_ops.runtime.code.private_copy import PrivateCopy
from benchmark_ops.runtime.code.probe import Probe, probe
from benchmark_ops.runtime.code.redirect import Redirect
from benchmark_ops.runtime.code.shadowing import (
    imports_from,
    refuse_linked_programs,
    refuse_other_copies,
    refuse_working_tree_imports,
    top_level_modules,
)
from benchmark_ops.runtime.code.suite_code import SuiteCode
from benchmark_ops.runtime.code.versioned_copy import VersionedCopy
from benchmark_ops.runtime.code.working_tree import local_trees, tracked_files
from benchmark_ops.runtime.environments import interpreter
from benchmark_ops.runtime.processes.worker_process import process_variables
from benchmark_ops.runtime.repositories.checkouts import check_out, import_variables
from benchmark_ops.schema.environment import Environment


class Workplace:
    """The suite's folder, or a private copy if something there would run in place of a pin.

    With a `version` of the suite's files, it is always a copy.
    Making one builds the environment and checks its commits out, and may raise `StepFailed`.
    """

    def __init__(
        self,
        pin: Pin,
        environment: Environment,
        folder: Path,
        code: SuiteCode | None,
        version: FileVersion | None = None,
    ) -> None:
        self._pin, self._environment, self._suite_folder = pin, environment, folder
        self.python = interpreter(pin, environment, folder)
        self._checkouts = check_out(environment, pin.commits, self.python, folder)
        # Only to fail now, and not in the first trial, if a folder of `python_path` is missing.
        if not version:  # which may bring that folder back
            import_variables(environment, pin.commits, self._checkouts, folder)
        self._code, self._version = code, version
        self.redirect = Redirect()  # until it is opened
        self._opened: tuple[Path, dict[str, str]] | None = None
        self._copy: PrivateCopy | None = None
        self.layout: Layout | None = None
        if code and code.text and (version or is_pinned(pin, environment, self.python)):
            self.layout = lay_out(
                code,
                pin,
                environment,
                folder,
                self.python,
                self._checkouts,
                must_copy=bool(version),
            )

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
        if not self._opened:
            try:
                self._opened = self._open()
            except BaseException:
                self.close()
                raise
        return self._opened

    def close(self) -> None:
        if self._copy:
            self._copy.close()
        self._copy = self._opened = None

    @cached_property
    def _probe(self) -> Probe:
        return probe(self.python, self._environment.env, set())

    def _open(self) -> tuple[Path, dict[str, str]]:
        commits = self._pin.commits
        folder, checkouts = self._suite_folder, self._checkouts
        if self.layout:
            self._copy = self._copy_of(self.layout)
            folder, checkouts = self._copy.folder, self._copy.checkouts
        paths = import_variables(self._environment, commits, checkouts, folder)
        if not self._code or not self._code.text:
            return folder, paths
        self.redirect = Redirect(self._pinned_trees(checkouts))
        variables = self.redirect.variables(process_variables(self._environment.env | paths))
        refuse_linked_programs(self._code.names, variables, self.redirect)
        if commits and self._code.own_import_paths:
            names = set().union(*(top_level_modules(self._checkouts / name) for name in commits))
            for entries in self._code.own_import_paths:
                refuse_other_copies(names, [folder / e for e in entries], self.python, variables)
        if self.layout and self._copy:
            self._copy.redirect_links(self.redirect.pinned_path)
            modules = self._pinned_modules(self.layout)
            if isinstance(self._copy, VersionedCopy):
                self._copy.rewrite_code(self.redirect.script)
                import_path = self._before_editable_installs(self.layout, self._copy, variables)
                paths, variables = paths | import_path, variables | import_path
                modules |= self._own_modules()
            refuse_working_tree_imports(modules, self.layout.root, folder, self.python, variables)
        return folder, paths

    def _copy_of(self, layout: Layout) -> PrivateCopy:
        repositories = list(self._pin.commits)
        if self._version and self._code:
            return VersionedCopy(layout, self._checkouts, repositories, self._version, self._code)
        return PrivateCopy(layout, self._checkouts, repositories)

    def _own_modules(self) -> set[str]:
        """Return each name under which one of the version's Python files might be imported."""
        assert self._version
        files = [Path(path) for path in self._version.paths if path.endswith((".py", ".so"))]
        names = {stem(part) for file in files for part in file.parts}
        return {name for name in names if name.isidentifier() and not name.startswith("__")}

    def _before_editable_installs(
        self, layout: Layout, copy: PrivateCopy, variables: dict[str, str]
    ) -> dict[str, str]:
        """Return an import path on which the copy hides an editable install of the user's tree."""
        folders = set()
        found = imports_from(layout.root, self._own_modules(), self.python, variables)
        for location in found.values():
            if location.name == "__init__.py":
                location = location.parent
            folders.add(str(copy.root / os.path.relpath(location.parent, layout.root)))
        if not folders:
            return {}
        entries = filter(None, [variables.get("PYTHONPATH"), *sorted(folders)])
        return {"PYTHONPATH": os.pathsep.join(entries)}

    def _pinned_trees(self, checkouts: Path) -> Iterator[PinnedTree]:
        if self.layout and self._copy:
            tracked: frozenset[str] = frozenset()
            if self.layout.repository:
                checkout = self._checkouts / self.layout.repository / self.layout.root_place
                tracked = tracked_files(checkout) | tracked_files(self.layout.root)
            if self._version:
                place = self.layout.folder.relative_to(self.layout.root)
                inside = [path for path in self._version.paths if not path.startswith(("/", "../"))]
                tracked |= {str(place / path) for path in inside}
            yield PinnedTree(self.layout.root, self._copy.root, tracked)
        for name, root in local_trees(self._pin.commits, self._suite_folder).items():
            if self.layout and root == self.layout.root:
                continue
            tracked = tracked_files(self._checkouts / name) | tracked_files(root)
            yield PinnedTree(root, checkouts / name, tracked)

    def _pinned_modules(self, layout: Layout) -> set[str]:
        modules = {stem(module.name) for module in layout.hidden}
        if layout.repository:
            modules |= top_level_modules(self._checkouts / layout.repository)
        return modules
