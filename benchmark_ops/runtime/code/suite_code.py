"""What a suite says about its own files."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

_PATH = r"[\w.+/-]+"
# A redirect, an output flag, or the last argument of a program that writes to it.
_WRITE = re.compile(
    rf"(?:>|\s-o\s|\s--out[\w-]*[ =])\s*[\"']?({_PATH})"
    rf"|\b(?:cp|mv|tee|sed\s+-i)\b[^;&|>\n]*\s[\"']?({_PATH})"
)
# These programs read a file that the command does not name.
_READ_BY_DEFAULT = {
    "make": {"Makefile", "makefile", "GNUmakefile"},
    "cmake": {"CMakeLists"},
    "cargo": {"Cargo"},
}
# These take what an earlier build left for up to date.
_BUILD_TOOLS = {"make", "cmake", "ninja", "meson", "cargo", "build_ext"}


@dataclass(frozen=True)
class SuiteCode:
    suite_name: str
    text: str  # all that can name a file; empty if every benchmark is built in

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.text)

    @property
    def runs_a_build(self) -> bool:
        return not _BUILD_TOOLS.isdisjoint(self.words)

    @cached_property
    def paths(self) -> set[PurePosixPath]:
        return set(map(PurePosixPath, re.findall(_PATH, self.text)))

    @cached_property
    def names(self) -> set[str]:
        """The names of files and folders, each with its suffix."""
        return {part for path in self.paths for part in path.parts}

    @cached_property
    def written_names(self) -> set[str]:
        """The names of the files that a command plainly writes."""
        return {PurePosixPath(first or second).name for first, second in _WRITE.findall(self.text)}


def words_in(text: str) -> set[str]:
    """Return each word that could be the name of a file without its suffix."""
    words = set(re.findall(r"\w+", text)) | set(re.findall(r"[\w-]+", text))
    for program in words & _READ_BY_DEFAULT.keys():
        words |= _READ_BY_DEFAULT[program]
    return words
