"""Lists the files in a suite's folder that can be a benchmark's own."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmark_ops.runtime.code.file_kinds import belongs_to_a_tool, is_source, stem
from benchmark_ops.runtime.code.suite_code import SuiteCode
from benchmark_ops.runtime.code.working_tree import ignored_paths

LARGEST_HASHED = 64 << 20  # about 0.1 s; a larger file is known by its size and date
# Past either, a folder is a data set: only its source, and what the suite names there, is listed.
MOST_DATA_FILES = 20_000
_MOST_DATA_BYTES = 1 << 30
_OUTPUT_SUFFIXES = (".log", ".out", ".err", ".html", ".pyc", ".swp", "~")

Statuses = dict[str, os.stat_result]  # by the path from the suite's folder


@dataclass
class _Found:
    kept: Statuses = field(default_factory=dict)
    data: Statuses = field(default_factory=dict)
    data_count: int = 0  # with the files that were dropped from `data`


def own_files(folder: Path, code: SuiteCode, skipped: Iterable[Path], is_whole: bool) -> Statuses:
    """Return each file's status. Unless `is_whole`, only top-level source and what is named."""
    walk = _Walk(code, ignored_paths(folder) if is_whole else set())
    entries = walk.entries_of(folder)
    walk.visited.update(_identity(path) for path in skipped if path.exists())
    if not is_whole:
        entries = [e for e in entries if is_source(e.name) or stem(e.name) in code.words]
    found = walk.below(entries, "", only_named=False)
    return found.kept | found.data | _named_outside(folder, code)


@dataclass
class _Walk:
    code: SuiteCode
    ignored: set[str]
    visited: set[tuple[int, int]] = field(default_factory=set)

    def entries_of(self, folder: Path) -> list[os.DirEntry[str]]:
        """Return nothing for a folder that was seen already, since links can make a loop."""
        identity = _identity(folder)
        if identity in self.visited:
            return []
        self.visited.add(identity)
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)

    def below(self, entries: list[os.DirEntry[str]], prefix: str, only_named: bool) -> _Found:
        found, groups, data_files = _Found(), [], []
        for entry in entries:
            path = prefix + entry.name
            is_named = entry.name in self.code.names
            # Git ignores an extension that is built in place, but Python imports it.
            is_ignored = path in self.ignored and not entry.name.endswith(".so")
            is_set_aside = only_named or entry.name[0] == "." or is_ignored
            if not path.isprintable() or (is_set_aside and not is_named):
                continue
            with suppress(OSError):  # it has just gone, or is not ours to read
                if entry.is_file():
                    if is_named or is_source(entry.name):
                        found.kept[path] = entry.stat()
                    elif not entry.name.endswith(_OUTPUT_SUFFIXES):
                        data_files.append(entry)
                    continue
                # The rest of a data set is not even listed: it may have millions of files.
                is_in_data_set = prefix and not found.kept and found.data_count > MOST_DATA_FILES
                if entry.is_dir() and (is_named or not is_in_data_set):
                    inner = self._folder(Path(entry.path), path, is_set_aside)
                    found.kept |= inner.kept
                    found.data_count += inner.data_count
                    groups.append(inner.data)
        found.data_count += len(data_files)
        if len(data_files) <= MOST_DATA_FILES:
            groups.append(_statuses(data_files, prefix))
        if not prefix or found.kept or found.data_count <= MOST_DATA_FILES:
            found.data = _within_limits(groups)
        return found

    def _folder(self, folder: Path, path: str, only_named: bool) -> _Found:
        entries = self.entries_of(folder)
        is_foreign = belongs_to_a_tool(folder, {entry.name for entry in entries})
        return self.below(entries, f"{path}/", only_named or is_foreign)


def _named_outside(folder: Path, code: SuiteCode) -> Statuses:
    """Return the source files that the suite reaches by `..` or by an absolute path."""
    statuses = {}
    for path in code.paths:
        if is_source(path.name) and (path.is_absolute() or ".." in path.parts):
            with suppress(OSError):
                if (folder / path).is_file():
                    statuses[str(path)] = (folder / path).stat()
    return statuses


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _statuses(entries: list[os.DirEntry[str]], prefix: str) -> Statuses:
    statuses = {}
    for entry in entries:
        with suppress(OSError):
            statuses[prefix + entry.name] = entry.stat()
    return statuses


def _within_limits(groups: list[Statuses]) -> Statuses:
    """Return the files of the smaller groups, as many as can be hashed quickly."""
    files: Statuses = {}
    size = 0
    for group in sorted(groups, key=_bytes_to_hash):
        more = _bytes_to_hash(group)
        if len(files) + len(group) <= MOST_DATA_FILES and size + more <= _MOST_DATA_BYTES:
            files |= group
            size += more
    return files


def _bytes_to_hash(group: Statuses) -> int:
    return sum(status.st_size for status in group.values() if status.st_size <= LARGEST_HASHED)
