"""What a suite says about its own files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from benchmark_ops.records import Params
from benchmark_ops.suite.schema import Suite
from benchmark_ops.suite.selection import Selection

_NAMING_KEYS = {"command", "python", "before", "after", "monitors", "params", "matrix"}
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


@dataclass(frozen=True)
class SuiteCode:
    suite_name: str
    text: str  # all that can name a file; empty if every benchmark is built in

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.text)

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


def code_of(suite: Suite, environments: Iterable[str], params: list[Params]) -> SuiteCode:
    """Return what the benchmarks of these environments, with these params, say about files."""
    texts: list[str] = []
    for name in environments:
        own = [b for b in suite.benchmarks if name in b.environment and not b.is_built_in]
        for benchmark in own:
            texts += _texts_in(benchmark.model_dump(mode="json", include=_NAMING_KEYS))
        if own:
            environment = suite.environment[name]
            texts += [*environment.env.values(), *(environment.python_path or [])]
    if texts:
        texts += _texts_in(params)
    return SuiteCode(suite.name, "\n".join(dict.fromkeys(texts)))


def selected_code(selection: Selection, environment: str) -> SuiteCode:
    """Return the same for one environment's cases."""
    params = [case.params for case in selection.cases if case.environment == environment]
    return code_of(selection.suite, [environment], params)


def words_in(text: str) -> set[str]:
    """Return each word that could be the name of a file without its suffix."""
    words = set(re.findall(r"\w+", text)) | set(re.findall(r"[\w-]+", text))
    for program in words & _READ_BY_DEFAULT.keys():
        words |= _READ_BY_DEFAULT[program]
    return words


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    if isinstance(value, str):
        return [value]
    return []
