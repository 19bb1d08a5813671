"""Chooses the files of the working tree that join a private copy of a commit."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.runtime.code.file_kinds import (
    belongs_to_a_tool,
    is_built,
    is_harness,
    is_program,
    is_source,
    stem,
)
from benchmark_ops.runtime.code.suite_code import words_in

# Past these, a file or a folder is linked, since copying it for each build would take too long.
_MOST_COPIED_FILES = 1000
_MOST_COPIED_BYTES = 64 << 20
LARGEST_SOURCE = 1 << 20  # that is searched for the names of other files


class Loan(NamedTuple):
    source: Path
    path: Path  # in the copy
    is_link: bool
    is_data: bool  # no part of any version of the code, so it need not be named
    names: frozenset[str]  # any of which asks for it


@dataclass(frozen=True)
class Lender:
    """Lends what the commit lacks. With no commit, it lends all that is not withheld."""

    checkout: Path | None
    place: Path  # of the suite's folder in the copy
    tracked: frozenset[str]  # by git in the working tree, as paths in the copy
    withheld: set[Path]  # sources
    words: set[str]  # of the suite

    def loans(self, source: Path, path: Path) -> list[Loan]:
        """Return the data below `source`, and the code that the suite names, directly or not."""
        offers = list(self._offers_in(source, path, frozenset()))
        if not self.checkout:
            return offers
        loans = [offer for offer in offers if offer.is_data]
        offers = [offer for offer in offers if not offer.is_data]
        words = self.words | {stem(self.place.name)}
        for loan in loans:
            words |= _words_of_link(loan.source)
        while named := [offer for offer in offers if offer.names & words]:
            offers = [offer for offer in offers if not offer.names & words]
            loans += named
            words = set()
            for loan in named:
                words |= _words_of(loan.source) | _words_of_link(loan.source)
        return loans

    def _offers_in(self, folder: Path, path: Path, names: frozenset[str]) -> Iterator[Loan]:
        if not os.access(folder, os.R_OK | os.X_OK):
            return
        for source in sorted(folder.iterdir()):
            if source in self.withheld or source.name in (".git", "__pycache__"):
                continue
            if source.is_file() or source.is_dir():
                yield from self._offers_of(source, path / source.name, names)

    def _offers_of(self, source: Path, path: Path, names: frozenset[str]) -> Iterator[Loan]:
        if self.checkout and os.path.lexists(committed := self.checkout / path):
            if source.is_dir() and committed.is_dir() and not committed.is_symlink():
                yield from self._offers_in(source, path, names)
            return
        leads_to_suite = self.place.is_relative_to(path)
        if not leads_to_suite and self._would_replace_commit(source, path):
            return
        if self._may_be_code(path):
            names = names | {stem(source.name)}
        if source.is_file():
            is_data = not is_source(source.name) and str(path) not in self.tracked
            yield Loan(source, path, source.stat().st_size > _MOST_COPIED_BYTES, is_data, names)
        elif leads_to_suite or any(other.is_relative_to(source) for other in self.withheld):
            yield from self._offers_in(source, path, names)
        else:
            yield from self._offers_of_folder(source, path, names)

    def _offers_of_folder(self, source: Path, path: Path, names: frozenset[str]) -> Iterator[Loan]:
        if not os.access(source, os.R_OK | os.X_OK):
            return
        entries = os.listdir(source)  # noqa: PTH208
        if belongs_to_a_tool(source, entries):
            yield Loan(source, path, is_link=True, is_data=False, names=names)
            return
        sample, is_large = sample_of(source)
        if not entries and not source.is_symlink():
            yield Loan(source, path, is_link=False, is_data=True, names=names)
        elif not is_large and not source.is_symlink():
            yield from self._offers_in(source, path, names)
        elif not source.is_symlink() and self._holds_programs(source, sample):
            # Behind a link, a script would find the working tree around its own path.
            for offer in self._offers_in(source, path, names):
                yield offer._replace(is_link=offer.is_link or _is_plain_data(offer))
        elif not self.checkout or not any(map(is_built, sample)):
            is_data = not (source / "__init__.py").exists()
            yield Loan(source, path, is_link=True, is_data=is_data, names=names)

    def _holds_programs(self, folder: Path, sample: list[Path]) -> bool:
        """Look at the sample and wherever the suite's words lead, and not at a whole data set."""
        if any(map(is_program, sample)):
            return True
        for parent, folders, files in os.walk(folder):
            folders[:] = [name for name in folders if stem(name) in self.words]
            if any(is_program(Path(parent, name)) for name in files if stem(name) in self.words):
                return True
        return False

    def _would_replace_commit(self, source: Path, path: Path) -> bool:
        """Return true for the working tree's builds, and for mylib/ beside a commit's mylib.py."""
        if not self.checkout:
            return False
        if is_built(source):
            return True
        module = self.checkout / path.parent / stem(path.name)
        if source.is_dir():
            is_package = (source / "__init__.py").exists()
            return is_package and Path(f"{module}.py").exists()
        return source.suffix == ".py" and any(module.glob("*.py"))

    def _may_be_code(self, path: Path) -> bool:
        """Return false for a new module in a package of the commit, unless it is a benchmark."""
        if not self.checkout or any(is_harness(stem(part)) for part in path.parts):
            return True
        inner = [folder for folder in path.parents if not self.place.is_relative_to(folder)]
        return not any((self.checkout / folder / "__init__.py").exists() for folder in inner)


def sample_of(folder: Path) -> tuple[list[Path], bool]:
    """Return the first files below `folder`, and whether it is too large to copy."""
    sample, size = [], 0
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            sample.append(file)
            size += file.stat().st_size if file.exists() else 0
            if len(sample) > _MOST_COPIED_FILES:
                return sample, True
    return sample, size > _MOST_COPIED_BYTES


def _is_plain_data(loan: Loan) -> bool:
    return loan.is_data and loan.source.is_file() and not is_program(loan.source)


def _words_of_link(source: Path) -> set[str]:
    """Return the words that ask for a link's target, since the link is of no use without it."""
    if not source.is_symlink():
        return set()
    return words_in(os.path.relpath(source.resolve(), source.parent))


def _words_of(source: Path) -> set[str]:
    is_script = source.is_file() and (is_source(source.name) or not source.suffix)
    if not is_script or source.stat().st_size > LARGEST_SOURCE:
        return set()
    return words_in(source.read_text(errors="replace"))
