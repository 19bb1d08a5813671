"""Finds the modules and programs that would be found in place of pinned ones."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.errors import StepFailed
from benchmark_ops.runtime.code.file_kinds import SOURCE_FOLDERS, is_harness, stem
from benchmark_ops.runtime.code.probe import probe
from benchmark_ops.runtime.code.redirect import Redirect

_MODULE_SUFFIXES = (".py", ".so")
_INSTALLED = {"site-packages", "dist-packages"}


def shadowing_modules(folders: Iterable[Path], python: str, variables: dict[str, str]) -> set[Path]:
    """Return the modules in `folders` that the environment has from somewhere else."""
    modules = [module for folder in folders for module in _importable_in(folder)]
    if not modules:
        return set()
    pinned = probe(python, variables, {stem(module.name) for module in modules}).modules
    shadowing: set[Path] = set()
    for module in modules:
        for location in map(Path, pinned.get(stem(module.name), [])):
            if not location.resolve().is_relative_to(module.resolve()):
                shadowing.update(_in_the_way(module, location))
    return shadowing


def top_level_modules(checkout: Path) -> set[str]:
    """Return the names that a commit offers for import: its packages, and modules near its top."""
    packages = {file.parent for file in checkout.rglob("__init__.py")}
    modules = [package for package in packages if package.parent not in packages]
    for folder in SOURCE_FOLDERS:
        modules += filter(_is_regular, _importable_in(checkout / folder))
    names = {stem(module.name) for module in modules}
    return {name for name in names if name.isidentifier() and not is_harness(name)}


def renamed_modules(checkout: Path, tree: Path, named: set[str]) -> set[Path]:
    """Return the working tree's new modules, if they may be one that it has lost."""
    old, new = (
        {
            module: stem(module.name)
            for folder in SOURCE_FOLDERS
            for module in filter(_is_regular, _importable_in(root / folder))
        }
        for root in (checkout, tree)
    )
    if set(old.values()) <= set(new.values()):
        return set()
    return {module for module, name in new.items() if name not in {*old.values(), *named}}


def refuse_other_copies(
    modules: set[str], import_path: list[Path], python: str, variables: dict[str, str]
) -> None:
    """Raise `StepFailed` if a pinned module is another with a command's own `import_path`."""
    ours = [cache_folder().resolve() / name for name in ("copies", "repositories", "builds")]

    def is_pinned(location: str) -> bool:
        return any(map(Path(location).resolve().is_relative_to, ours))

    usual = probe(python, variables, modules).modules
    own = variables | {"PYTHONPATH": os.pathsep.join(map(str, import_path))}
    pinned = {name for name, locations in usual.items() if is_pinned(locations[0])}
    for name, locations in probe(python, own, pinned).modules.items():
        if not is_pinned(locations[0]):
            raise StepFailed(
                f"a command sets or ignores PYTHONPATH, so {name} would be imported from "
                f'{locations[0]}, and not from its pin: write PYTHONPATH="FOLDER:$PYTHONPATH", '
                "and leave out Python's -I and -E"
            )


def refuse_working_tree_imports(
    modules: set[str], tree: Path, folder: Path, python: str, variables: dict[str, str]
) -> None:
    """Raise `StepFailed` if an import in `folder` leads to `tree`, as an editable install's may."""
    entries = variables.get("PYTHONPATH", "").split(os.pathsep)
    import_path = os.pathsep.join(str(folder / entry) for entry in [".", *entries])
    with_folder = {"PYTHONPATH": import_path}
    for name, location in imports_from(tree, modules, python, variables | with_folder).items():
        raise StepFailed(
            f"{name} would be imported from {location}, and not from its pin: list the pinned "
            "folder in `python_path`, or take this one off the interpreter's import path"
        )


def imports_from(
    tree: Path, modules: set[str], python: str, variables: dict[str, str]
) -> dict[str, Path]:
    """Return where each of those modules is that the interpreter finds in the user's `tree`."""
    found = {}
    for name, locations in probe(python, variables, modules).modules.items():
        location = Path(locations[0]).resolve()
        if _INSTALLED & set(location.parts) or location.is_relative_to(cache_folder().resolve()):
            continue
        if location.is_relative_to(tree):
            found[name] = location
    return found


def refuse_linked_programs(names: set[str], variables: dict[str, str], redirect: Redirect) -> None:
    """Raise `StepFailed` if one of these names is on PATH as a link to a working tree's code."""
    for name in sorted(names - {"/"}):
        program = shutil.which(name, path=variables.get("PATH"))
        if program and program.startswith("/") and redirect.pinned_path(Path(program)):
            raise StepFailed(
                f"{program} is a link to {Path(program).resolve()}, which is not its pin: "
                "put that file's own folder before it on PATH"
            )


def _importable_in(folder: Path) -> list[Path]:
    entries = [entry for entry in folder.glob("*") if stem(entry.name).isidentifier()]
    entries = [entry for entry in entries if entry.name[0] not in "._" or _is_regular(entry)]
    modules = [entry for entry in entries if entry.suffix in _MODULE_SUFFIXES or entry.is_dir()]
    return [module for module in modules if not is_harness(stem(module.name))]


def _is_regular(module: Path) -> bool:
    """Return false for a folder with no __init__.py, which yields to any other module."""
    return module.is_file() or (module / "__init__.py").exists()


def _in_the_way(module: Path, pinned: Path) -> list[Path]:
    if not pinned.is_dir():
        return [module] if _is_regular(module) else []
    # The pinned one is a namespace package, or only a folder of data.
    parts = {stem(part.name) for part in _importable_in(pinned) if _is_regular(part)}
    if not parts:
        return []
    if _is_regular(module):
        return [module]
    return [part for part in _importable_in(module) if stem(part.name) in parts]
