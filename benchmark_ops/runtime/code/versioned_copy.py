"""A private copy with one run's version of the suite's files. Both sides of a pair get one."""

import os
from collections.abc import Callable
from pathlib import Path

from benchmark_ops.errors import StepFailed
from benchmark_ops.runtime.code.borrowing import LARGEST_SOURCE, Loan, sample_of
from benchmark_ops.runtime.code.file_kinds import (
    belongs_to_a_tool,
    is_built,
    is_code,
    is_compiled,
)
from benchmark_ops.runtime.code.file_version import FileVersion
from benchmark_ops.runtime.code.layout import Layout
from benchmark_ops.runtime.code.private_copy import LOAN_AGE, PrivateCopy
from benchmark_ops.runtime.code.suite_code import SuiteCode

# Past these, two copies for each shard would take longer than most pairs do.
_MOST_FILES = 100_000
_MOST_BYTES = 2 << 30
# Later than other loans, so that `make` builds again whatever came from a file that differs.
_DIFFERING_AGE = LOAN_AGE / 2


class VersionedCopy(PrivateCopy):
    def __init__(
        self,
        layout: Layout,
        checkouts: Path,
        repositories: list[str],
        version: FileVersion,
        code: SuiteCode,
    ) -> None:
        _refuse_large(layout)
        self._version = version
        self._has_build = code.runs_a_build or any(
            is_compiled(Path(path).name) for path in version.differing
        )
        super().__init__(layout, checkouts, repositories)

    def rewrite_code(self, redirected: Callable[[str], str]) -> None:
        """Turn the paths that scripts and settings spell out from the user's folder to this one."""
        name = os.fsencode(self._layout.root.name)
        for path in self._version.code | self._version.differing.keys():
            file = self.folder / path
            if not self._is_own(file) or not is_code(file) or file.stat().st_size > LARGEST_SOURCE:
                continue
            content, status = file.read_bytes(), file.stat()
            if name in content:
                file.chmod(status.st_mode | 0o200)
                file.write_bytes(os.fsencode(redirected(os.fsdecode(content))))
                os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _build(self, checkouts: Path, repositories: list[str]) -> None:
        super()._build(checkouts, repositories)
        version, today = self._version, self._layout.folder
        # Behind a link, a script would find the user's folder around its own path.
        missing = [path for path in version.code if not self._is_own(self.folder / path)]
        missing += [path for path in version.data if not os.path.lexists(self.folder / path)]
        for path in missing:
            if self._can_hold(path) and not self._is_pinned(path, checkouts):
                self._put(path, today / path, LOAN_AGE)
        for path, content in version.differing.items():
            if not self._can_hold(path):
                raise StepFailed(f"{path} is too far from the suite's folder to be copied")
            if not self._is_pinned(path, checkouts):
                self._put(path, content, _DIFFERING_AGE)

    def _is_pinned(self, path: str, checkouts: Path) -> bool:
        """Return whether trials get a commit's or a package's file in place of this one."""
        layout = self._layout
        if layout.repository and (checkouts / layout.repository / layout.place / path).exists():
            return True
        file = Path(os.path.normpath(layout.folder / path))
        return any(file.is_relative_to(other) for other in [*layout.hidden, *layout.replaced])

    def _borrow(self, loan: Loan) -> None:
        if not self._is_stale(loan):
            super()._borrow(loan)

    def _is_stale(self, loan: Loan) -> bool:
        """Return whether today's code made this, so that each side must make its own."""
        path = os.path.relpath(loan.path, self._layout.place)
        if path in self._version.outputs:
            return loan.is_link or is_built(loan.source) or is_code(loan.source)
        if not self._has_build or path in self._version.data or path in self._version.differing:
            return False
        if not loan.source.is_dir():
            return is_built(loan.source)
        return loan.is_link and not loan.source.is_symlink() and _is_build_tree(loan.source)

    def _is_own(self, file: Path) -> bool:
        return file.is_file() and file.resolve().is_relative_to(self.home)

    def _can_hold(self, path: str) -> bool:
        top = self.home / "tree"
        return Path(os.path.normpath(self.folder / path)).is_relative_to(top)

    def _put(self, path: str, content: Path | None, age: float) -> None:
        target = Path(os.path.normpath(self.folder / path))
        if content is None and not os.path.lexists(target):
            return
        for folder in reversed(target.parents):
            if folder.is_relative_to(self.home):
                self._make_own(folder)
        target.unlink(missing_ok=True)
        if content:
            self._copy(str(content), str(target), age)

    def _make_own(self, folder: Path) -> None:
        """Make sure that what is written in `folder` stays in this copy."""
        real = folder.resolve()
        if real.is_relative_to(self.home):
            real.mkdir(parents=True, exist_ok=True)
            return
        folder.unlink()
        folder.mkdir()
        for entry in real.iterdir():
            if entry.name != "__pycache__":
                (folder / entry.name).symlink_to(entry)


def _is_build_tree(folder: Path) -> bool:
    names = os.listdir(folder)  # noqa: PTH208
    if belongs_to_a_tool(folder, names):
        return is_built(folder) or "build.ninja" in names
    sample, _ = sample_of(folder)
    return any(map(is_built, sample))


def _refuse_large(layout: Layout) -> None:
    copied = [loan.source for loan in layout.loans if not loan.is_link]
    if len(copied) > _MOST_FILES or sum(file.stat().st_size for file in copied) > _MOST_BYTES:
        raise StepFailed(
            f"a copy of {layout.root} would be past the limit of "
            f"{_MOST_BYTES >> 30} GiB or {_MOST_FILES:,} files"
        )
