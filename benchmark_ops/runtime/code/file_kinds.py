"""Tells source code from data, from the products of a build, and from other tools' folders."""

import re
from collections.abc import Collection
from pathlib import Path

PROJECT_FILES = ("pyproject.toml", "setup.py")
SOURCE_FOLDERS = (".", "src", "lib", "python")  # where a project usually keeps its modules

_SOURCE = re.compile(
    r".*\.(py|pyx|pxd|ipynb|sh|bash|zsh|awk|pl|pm|rb|lua|r|jl|m|php|tcl|sql|js|mjs|ts|c|cc|cpp|cxx"
    r"|h|hh|hpp|cu|cuh|hip|cl|metal|s|asm|f|f90|rs|go|zig|java|kt|scala|swift|cs|hs|ml|mojo"
    r"|mk|cmake|bzl)|(gnu)?makefile|cmakelists\.txt",
    re.IGNORECASE,
)
_INTERPRETED = re.compile(
    r".*\.(py|ipynb|sh|bash|zsh|awk|pl|pm|rb|lua|r|jl|php|tcl|sql|m?js)", re.I
)
_SETTINGS = (".yaml", ".yml", ".toml", ".cfg", ".conf", ".ini", ".gin")
_BUILT_FILE = re.compile(r".*\.(o|a|so(\.\d+)*|dylib|pyd|pyc|class|rlib|cubin|ptx|whl)")
_BUILT_FOLDER = re.compile(r"_?build([-_.].*)?|dist|target|.*\.egg-info|__pycache__")
# The first bytes of an executable on Linux and on macOS.
_EXECUTABLE_HEADS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_TOOL_FOLDERS = ("__pycache__", "node_modules", "site-packages")
# What marks a virtual environment, a conda prefix, a cache and a build tree.
_TOOL_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", "build.ninja")
_LARGEST_PACKAGE_DATA = 16 << 20  # a larger file is a download or a data set
_STORE_MARKS = ("formats", "runs")
_HARNESS = re.compile(
    r"(.*_)?(bench|benchmarks?|benches|perf|tests?)(_.*)?"
    r"|setup|conftest|noxfile|docs?|examples?|scripts?|tools"
)


def is_source(name: str) -> bool:
    """Return whether a file of this name is a program's text."""
    return bool(_SOURCE.fullmatch(name))


def is_compiled(name: str) -> bool:
    """Return whether a file of this name is source that a build turns into something else."""
    return is_source(name) and not _INTERPRETED.fullmatch(name)


def is_program(path: Path) -> bool:
    """Return whether this file is source, or a script with no suffix."""
    if is_source(path.name):
        return True
    return not path.suffix and _head(path).startswith(b"#!")


def is_code(path: Path) -> bool:
    """Return whether people write such a file: a program or its settings."""
    return path.suffix in _SETTINGS or is_program(path)


def is_built(path: Path) -> bool:
    """Return whether a compiler or a packager made this file or folder."""
    if path.is_dir():
        return bool(_BUILT_FOLDER.fullmatch(path.name)) or (path / "CMakeCache.txt").exists()
    return bool(_BUILT_FILE.fullmatch(path.name)) or _head(path) in _EXECUTABLE_HEADS


def is_package_data(root: Path, path: Path) -> bool:
    """Return whether this file, as a path from `root`, is part of a library's Python package."""
    if not any((root / folder / "__init__.py").exists() for folder in path.parents[:-1]):
        return False
    file = root / path
    is_large = file.is_file() and file.stat().st_size > _LARGEST_PACKAGE_DATA
    return not (is_large or is_built(file) or any(map(is_harness, path.parts[:-1])))


def belongs_to_a_tool(folder: Path, names: Collection[str]) -> bool:
    """Return whether a folder with these entries is an environment, a cache or a store."""
    if folder.name in _TOOL_FOLDERS or any(mark in names for mark in _TOOL_MARKS):
        return True
    return all(mark in names for mark in _STORE_MARKS)


def is_harness(module: str) -> bool:
    """Return whether any project may have a module of this name beside its library."""
    return bool(_HARNESS.fullmatch(module))


def stem(name: str) -> str:
    """Return the name without any suffix, as an import or a build rule would spell it."""
    return name.lstrip(".").partition(".")[0]


def _head(path: Path) -> bytes:
    if not path.is_file():  # opening a pipe would wait for ever
        return b""
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError:
        return b""
