"""How a checkout's commit is to be imported, for an environment that does not say."""

from pathlib import Path, PurePosixPath

from benchmark_ops.records import Checkout
from benchmark_ops.runtime.code.file_kinds import PROJECT_FILES, SOURCE_FOLDERS, is_harness
from benchmark_ops.runtime.repositories.git import git

_TOP = PurePosixPath()
_COMPILED = {".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90"}


def checkout_at(root: Path, commit: str) -> Checkout:
    names = git(root, "ls-tree", "-rz", "--name-only", commit).split("\0")[:-1]
    tracked = list(map(PurePosixPath, names))
    library = [file for file in tracked if not any(map(is_harness, file.parts[:-1]))]
    members = {file.parent for file in library if file.name in PROJECT_FILES} - {_TOP}
    own = [file for file in library if members.isdisjoint(file.parents)]
    packages = _outermost_packages(own)

    folders = {_TOP} | _import_folders(_TOP, tracked)
    is_elsewhere = any(
        package.parent not in folders or package.name in SOURCE_FOLDERS for package in packages
    )
    is_compiled = any(file.suffix.lower() in _COMPILED for file in own)
    needs_installing = (is_compiled or is_elsewhere) and _is_project(root, commit, names)
    if needs_installing:
        folders = set()
    else:
        folders |= {package.parent for package in packages}
    for member in members:  # of a workspace
        folders |= _import_folders(member, library)

    submodules = []
    if ".gitmodules" in names:
        submodules = git(root, "submodule", "status").splitlines()
    return Checkout(
        root=str(root),
        import_folders=tuple(map(str, sorted(folders))),
        needs_installing=needs_installing,
        has_submodules=any(not line.startswith("-") for line in submodules),
    )


def _is_project(root: Path, commit: str, names: list[str]) -> bool:
    """Return whether a wheel can be built. A pyproject.toml may hold only other tools' settings."""
    if "setup.py" in names:
        return True
    if "pyproject.toml" not in names:
        return False
    return "[build-system]" in git(root, "show", f"{commit}:pyproject.toml")


def _outermost_packages(files: list[PurePosixPath]) -> list[PurePosixPath]:
    packages = {file.parent for file in files if file.name == "__init__.py"}
    return [package for package in packages if packages.isdisjoint(package.parents)]


def _import_folders(project: PurePosixPath, files: list[PurePosixPath]) -> set[PurePosixPath]:
    """Return those of the project's usual folders that hold a module or a package."""
    packages = _outermost_packages(files)
    modules = [file for file in files if file.suffix == ".py" and not is_harness(file.stem)]
    holders = {module.parent for module in (*modules, *packages)} - set(packages)
    return holders & {project / folder for folder in SOURCE_FOLDERS}
