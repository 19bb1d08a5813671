"""A virtual environment that has some packages of an old one, and some of a new one."""

import os
import shutil
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from benchmark_ops.digests import short_digest
from benchmark_ops.disk.folders import build_once
from benchmark_ops.disk.locations import cache_folder

_DIGITS = 20  # as in any environment's name, since a path's length can move a timing


class Package(NamedTuple):
    version: str
    files: tuple[str, ...]  # from site-packages
    digest: str


class VirtualEnvironment:
    def __init__(self, python: str) -> None:
        self.prefix = Path(python).parent.parent
        self.python = Path(python).relative_to(self.prefix)
        sites = sorted(self.prefix.glob("lib/python*/site-packages"))
        is_virtual = (self.prefix / "pyvenv.cfg").exists() and len(sites) == 1
        self.site = sites[0].relative_to(self.prefix) if is_virtual else None
        found = distributions(path=[str(sites[0])]) if is_virtual else []
        self.packages = {
            str(canonicalize_name(package.name)): _described(package)
            for package in found
            if package.files
        }


def changed_packages(old: VirtualEnvironment, new: VirtualEnvironment) -> list[str]:
    """Return those that can be exchanged singly: added ones first, and removed ones last."""
    if not old.site or old.site != new.site:
        return []
    added = sorted(new.packages.keys() - old.packages.keys())
    removed = sorted(old.packages.keys() - new.packages.keys())
    shared = sorted(old.packages.keys() & new.packages.keys())
    changed = [name for name in shared if old.packages[name].digest != new.packages[name].digest]
    return [*added, *changed, *removed]


def mixed_interpreter(old: VirtualEnvironment, new: VirtualEnvironment, names: list[str]) -> str:
    """Return the interpreter of a copy of `old`, in which these packages are as in `new`."""
    outgoing = [old.packages[name] for name in names if name in old.packages]
    incoming = [new.packages[name] for name in names if name in new.packages]
    digests = [package.digest for package in (*old.packages.values(), *incoming)]
    identity = short_digest([str(old.prefix), names, sorted(digests)]).ljust(_DIGITS, "m")
    prefix = cache_folder() / "environments" / identity

    def build(draft: Path) -> None:
        assert old.site
        shutil.copytree(old.prefix, draft, symlinks=True, copy_function=_link, dirs_exist_ok=True)
        for package in outgoing:
            _remove(package, draft, old.site)
        for package in incoming:
            _add(package, new.prefix, draft, old.site)

    build_once(prefix, build)
    return str(prefix / old.python)


def _described(package: Distribution) -> Package:
    files = package.files or []
    # Scripts hold their environment's path, and the metadata who installed it.
    own = [file for file in files if file.parts[0] != ".." and not file.parts[0].endswith("-info")]
    hashes = sorted((str(file), file.hash.value) for file in own if file.hash)
    return Package(package.version, tuple(map(str, files)), short_digest([package.version, hashes]))


def _paths_of(package: Package, prefix: Path, site: Path) -> list[Path]:
    """Return its files and their bytecode, as paths from `prefix`."""
    paths = {Path(os.path.normpath(site / name)) for name in package.files}
    paths = {path for path in paths if not path.is_absolute() and path.parts[0] != ".."}
    sources = {(path.parent, path.stem) for path in paths if path.suffix == ".py"}
    for folder in {folder for folder, _ in sources}:
        for file in (prefix / folder).glob("__pycache__/*"):
            if (folder, file.name.partition(".")[0]) in sources:
                paths.add(file.relative_to(prefix))
    return sorted(paths)


def _remove(package: Package, prefix: Path, site: Path) -> None:
    paths = _paths_of(package, prefix, site)
    for path in paths:
        (prefix / path).unlink(missing_ok=True)
    folders = {folder for path in paths for folder in path.parents if site in folder.parents}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # another package has files there
            (prefix / folder).rmdir()


def _add(package: Package, source: Path, prefix: Path, site: Path) -> None:
    for path in _paths_of(package, source, site):
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).unlink(missing_ok=True)  # never write through a link into the original
        _link(str(source / path), str(prefix / path))


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system, or another user's file
        shutil.copy2(source, target)
