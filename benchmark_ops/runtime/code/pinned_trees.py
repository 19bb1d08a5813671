"""Decides which paths into a working tree must lead to its pinned copy."""

import os
from collections.abc import Iterable
from pathlib import Path

from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.runtime.code.file_kinds import belongs_to_a_tool, is_built, is_program

_ENTRIES_TO_JUDGE_BY = 1000  # since a data set may have millions, and each is opened


class PinnedTree:
    """A user's working tree, and the folder that trials get in its place."""

    def __init__(self, root: Path, copy: Path, tracked: Iterable[str]) -> None:
        """`tracked` has the files of the pinned commit and those that git tracks in `root`."""
        self.root, self._copy = root, copy
        self._cache = cache_folder().resolve()
        self._tracked = {Path()}
        for file in map(Path, tracked):
            if not _is_placeholder(file):
                self._tracked.update([file, *file.parents])

    def pinned_path(self, path: Path) -> Path | None:
        """Return the path in the copy, or None for data, outputs and all outside the tree."""
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self._cache):
            return None
        # As it is spelled first, since a link of the commit may lead elsewhere than today's.
        inner = self._spelled_inside(Path(os.path.normpath(path)))
        if inner in self._tracked:
            return self._copy / inner
        if not real.is_relative_to(self.root):
            return None
        inner = real.relative_to(self.root)
        if inner in self._tracked or self._is_untracked_code(inner):
            return self._copy / inner
        return None

    def _spelled_inside(self, path: Path) -> Path:
        """Return what follows the tree's root in `path`, or all of it if the root is not there."""
        for parent in path.parents:
            if os.path.realpath(parent) == str(self.root):
                return path.relative_to(parent)
        return path

    def _is_untracked_code(self, inner: Path) -> bool:
        """Return true for builds, and for scripts, which find the code by their own place."""
        path = self.root
        for part in inner.parts:
            path /= part
            if not os.access(path, os.R_OK):
                return False
            if is_built(path):
                return True
            if path.is_dir() and self._is_foreign(path):
                return False
        if not path.is_dir():
            return is_program(path)
        entries = sorted(path.iterdir())[:_ENTRIES_TO_JUDGE_BY]
        files = [entry for entry in entries if entry.is_file()]
        if any(map(is_built, files)):
            return True
        return (self._copy / inner).is_dir() and any(map(is_program, files))

    def _is_foreign(self, folder: Path) -> bool:
        if folder.relative_to(self.root) in self._tracked:
            return False
        names = [entry.name for entry in folder.iterdir()]
        return folder.name.startswith(".") or belongs_to_a_tool(folder, names)


def _is_placeholder(file: Path) -> bool:
    """Return whether git may track this file only to keep a folder for data or results."""
    return file.name in (".gitkeep", ".keep", ".gitignore") or file.stem == "README"
