"""Decides what the folder holds in which an environment's trials run."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.records import Pin
from benchmark_ops.runtime.code.borrowing import Lender, Loan
from benchmark_ops.runtime.code.file_kinds import stem
from benchmark_ops.runtime.code.shadowing import (
    renamed_modules,
    shadowing_modules,
    top_level_modules,
)
from benchmark_ops.runtime.code.suite_code import SuiteCode
from benchmark_ops.runtime.code.working_tree import (
    TREE_FILE,
    WorkingTree,
    is_suite,
    local_trees,
    place_in,
    place_of_suite_file,
    working_tree_of,
)
from benchmark_ops.runtime.repositories.checkouts import import_variables
from benchmark_ops.schema.environment import Environment


@dataclass(frozen=True)
class Layout:
    """A private stand-in for the user's tree: a commit, if the suite is part of one, and loans."""

    root: Path  # the user's folder that the files are borrowed from
    root_place: Path  # where that is in the copy
    place: Path  # where the suite's folder is in the copy
    repository: str | None = None
    loans: list[Loan] = field(default_factory=list)
    hidden: set[Path] = field(default_factory=set)  # modules that would shadow pinned ones
    replaced: dict[Path, str] = field(default_factory=dict)  # working trees, with their pins' names
    uncommitted: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        """The suite's folder in the user's tree."""
        return self.root / self.place.relative_to(self.root_place)

    @property
    def borrowed(self) -> tuple[str, ...]:
        """The loans in the suite's folder, as paths from there."""
        inside = [loan.path for loan in self.loans if loan.path.is_relative_to(self.place)]
        return tuple(str(path.relative_to(self.place)) for path in inside)


def is_pinned(pin: Pin, environment: Environment, python: str) -> bool:
    """Return false for the tool's own interpreter, whose packages nobody pinned."""
    return bool(pin.commits or environment.python or python != sys.executable)


def lay_out(
    code: SuiteCode,
    pin: Pin,
    environment: Environment,
    folder: Path,
    python: str,
    checkouts: Path,
    must_copy: bool = False,
) -> Layout | None:
    """Return None if trials can run in the suite's folder, since nothing there hides a pin."""
    folder = folder.resolve()
    tree = working_tree_of(folder) if pin.commits else WorkingTree()
    repository, place = _own_repository(code, pin, folder, tree, checkouts)
    import_folders = _import_folders(code, environment, folder)
    hidden: set[Path] = set()
    if is_pinned(pin, environment, python):
        variables = _pinned_variables(pin, environment, folder, checkouts)
        hidden = shadowing_modules(import_folders, python, variables)
    replaced = _named_working_trees(code, pin, folder)
    if not (must_copy or repository or hidden or replaced):
        return None

    root, root_place = _tree_root(folder, place)
    checkout = checkouts / repository if repository else None
    withheld = hidden | set(replaced) | {cache_folder().resolve(), folder / TREE_FILE}
    if checkout:
        withheld |= _modules_of_commit(checkout, import_folders)
        withheld |= renamed_modules(checkout / root_place, root, code.words)
    tracked = tree.tracked if Path(tree.place) == place else frozenset()
    loans = Lender(checkout, place, tracked, withheld, code.words).loans(root, root_place)
    if not checkout:
        return Layout(root, root_place, place, None, loans, hidden, replaced)
    borrowed = {str(loan.path) for loan in loans}
    edited = [path for path in tree.uncommitted if path not in borrowed]
    uncommitted = tuple(path for path in edited if not is_suite(checkout / path, code.suite_name))
    return Layout(root, root_place, place, repository, loans, set(), replaced, uncommitted)


def _own_repository(
    code: SuiteCode, pin: Pin, folder: Path, tree: WorkingTree, checkouts: Path
) -> tuple[str | None, Path]:
    """Return the pinned repository that the suite's folder is a part of, and its place there."""
    for name, commit in pin.commits.items():
        if place := place_in(commit, folder, tree):
            return name, Path(place)
    for name in pin.commits:
        if place := place_of_suite_file(checkouts / name, code.suite_name):
            return name, Path(place)
    return None, Path()


def _tree_root(folder: Path, place: Path) -> tuple[Path, Path]:
    """Return the outermost folder of the tree that is here. A pod has only the suite's folder."""
    depth = len(place.parts)
    if depth and folder.parts[-depth:] == place.parts:
        root = folder.parents[depth - 1]
        if (root / ".git").exists():
            return root, Path()
    return folder, place


def _pinned_variables(
    pin: Pin, environment: Environment, folder: Path, checkouts: Path
) -> dict[str, str]:
    """Return the environment's variables, with none of the suite's folders on the import path."""
    variables = environment.env | import_variables(environment, pin.commits, checkouts, folder)
    entries = (dict(os.environ) | variables).get("PYTHONPATH", "").split(os.pathsep)
    kept = []
    for entry in entries:
        path = (folder / entry).resolve()
        if path.is_relative_to(cache_folder().resolve()) or not path.is_relative_to(folder):
            kept.append(str(path))
    return variables | {"PYTHONPATH": os.pathsep.join(kept)}


def _import_folders(code: SuiteCode, environment: Environment, folder: Path) -> set[Path]:
    """Return the suite's folder, and those in it from which a script or a setting imports."""
    scripts = [path for path in code.paths if path.suffix == ".py"]
    entries = [*(environment.python_path or []), *environment.env.get("PYTHONPATH", "").split(":")]
    folders = [folder / script.parent for script in scripts] + [folder / e for e in entries]
    existing = {path.resolve() for path in folders if os.path.isdir(path)}  # noqa: PTH112
    return {folder} | {path for path in existing if path.is_relative_to(folder)}


def _named_working_trees(code: SuiteCode, pin: Pin, folder: Path) -> dict[Path, str]:
    """Return the pinned repositories in or beside the suite's folder that a command goes into."""
    trees = {}
    for name, tree in local_trees(pin.commits, folder).items():
        if folder.is_relative_to(tree):
            continue
        relative = os.path.relpath(tree, folder)
        if any(path.is_relative_to(relative) for path in code.paths):
            trees[tree] = name
    return trees


def _modules_of_commit(checkout: Path, folders: set[Path]) -> set[Path]:
    """Return the modules in `folders` that the commit has, perhaps in another place."""
    names = top_level_modules(checkout)
    entries = [entry for folder in folders for entry in folder.iterdir()]
    return {entry for entry in entries if stem(entry.name) in names and _is_module(entry)}


def _is_module(entry: Path) -> bool:
    if entry.is_dir():
        return any(entry.glob("*.py"))
    return entry.suffix == ".py"
