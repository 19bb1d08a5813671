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
_SETS_IMPORT_PATH = re.compile(r"\bPYTHONPATH=([^\s;]*)")
_IGNORES_IMPORT_PATH = re.compile(r"\bpython[\d.]*(?: +-[uBOsP]+)* +-[uBOsP]*([IE])")
_STARTS_IN_FOLDER = re.compile(r"\bpython[\d.]*(?: +-\w+)* +-[cm]\b")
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
    def own_import_paths(self) -> list[list[PurePosixPath]]:
        """What a command has in place of our import path. It is unknown after `cd`."""
        if "cd" in self.words:
            return []
        starts = [path.parent for path in self.paths if path.suffix == ".py"]
        if _STARTS_IN_FOLDER.search(self.text):
            starts.append(PurePosixPath())
        paths = []
        for text in _SETS_IMPORT_PATH.findall(self.text):
            entries = re.sub(r"\$\{?PWD\b\}?|\$\(pwd\)", ".", re.sub("[\"']", "", text))
            if "$" not in entries:
                paths.append([*starts, *map(PurePosixPath, entries.split(":"))])
        if flags := _IGNORES_IMPORT_PATH.findall(self.text):
            paths.append([] if "I" in flags else starts)
        return paths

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
