"""The git working tree around a suite's folder, and its relation to the pinned repositories."""

import re
from pathlib import Path

import yaml

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Commit, Record
from benchmark_ops.redaction import without_credentials
from benchmark_ops.runtime.code.file_kinds import is_package_data
from benchmark_ops.runtime.repositories.git import git

# A pod's copy of the suite's folder has no .git, and carries this file in its place.
TREE_FILE = ".benchmark-ops-working-tree.json"
_MOST_COMMITS = 10_000  # 400 kB; an older commit is recognised by its address or the suite file


class WorkingTree(Record):
    place: str = "."  # of the suite's folder in the tree
    addresses: frozenset[str] = frozenset()  # its own path and its remotes
    commits: frozenset[str] = frozenset()
    tracked: frozenset[str] = frozenset()  # paths in the tree
    uncommitted: tuple[str, ...] = ()  # tracked files with edits


def working_tree_of(folder: Path) -> WorkingTree:
    """Return what git knows of the tree around `folder`, which is nothing outside a repository."""
    if (folder / TREE_FILE).exists():
        return WorkingTree.model_validate_json((folder / TREE_FILE).read_bytes())
    root = Path(_ask(folder, "rev-parse", "--show-toplevel").strip())
    if not root.is_absolute():
        return WorkingTree()
    remotes = _ask(root, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
    urls = [str(root), _ask(root, "rev-parse", "--git-common-dir").strip()]
    urls += [line.partition(" ")[2] for line in remotes]
    status = _paths(root, "status", "--porcelain", "--untracked-files=no", "--no-renames")
    return WorkingTree(
        place=str(folder.resolve().relative_to(root)),
        addresses=frozenset(address_of(url, root) for url in urls),
        commits=frozenset(_ask(root, "rev-list", "--all", f"-n{_MOST_COMMITS}").split()),
        tracked=tracked_files(root) | _new_package_data(root),
        uncommitted=tuple(line[len("XY ") :] for line in status),
    )


def _new_package_data(root: Path) -> set[str]:
    """Return the untracked files that belong to a version of a library, as tracked ones do."""
    untracked = _paths(root, "ls-files", "--others", "--exclude-standard", "--directory")
    paths = {path for path in untracked if is_package_data(root, Path(path))}
    for folder in [path for path in paths if path.endswith("/")]:
        paths.update(
            _paths(root, "ls-files", "--others", "--exclude-standard", f":(literal){folder}")
        )
    return paths


def tracked_files(folder: Path) -> frozenset[str]:
    """Return the files below `folder` that git tracks, as paths from there."""
    return frozenset(_paths(folder, "ls-files"))


def local_trees(commits: dict[str, Commit], folder: Path) -> dict[str, Path]:
    """Return the working tree of each pinned repository whose URL is the path of one."""
    trees = {}
    for name, commit in commits.items():
        if tree := local_tree(commit.url, folder):
            trees[name] = tree
    return trees


def local_tree(url: str, folder: Path) -> Path | None:
    """Return the working tree whose path this URL is, if there is one."""
    tree = Path(address_of(url, folder))
    if tree.is_absolute() and (tree / ".git").exists():
        return tree
    return None


def ignored_paths(folder: Path) -> set[str]:
    """Return the files and folders below `folder` that git ignores."""
    if not any((place / ".git").exists() for place in (folder, *folder.parents)):
        return set()  # this is asked twice for each case, so starting git would show
    paths = _paths(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    return {path.rstrip("/") for path in paths}


def address_of(url: str, folder: Path) -> str:
    """Return one spelling for all the URLs of a repository. A relative path starts at `folder`."""
    url = without_credentials(url).removeprefix("file://")
    remote = re.fullmatch(r"(?:\w+://)?(?:[^/@]*@)?([^/:]+)(?::\d+/|[:/])(.*)", url)
    if remote and ":" in url:
        address = f"{remote[1]}/{remote[2].lstrip('/')}".lower()
    else:
        address = str((folder / Path(url).expanduser()).resolve())
    return address.rstrip("/").removesuffix(".git").rstrip("/")


def place_in(commit: Commit, folder: Path, tree: WorkingTree) -> str | None:
    """Return where the suite's folder is in the commit's repository, if it is a part of that."""
    address = address_of(commit.url, folder)
    if address in tree.addresses or commit.hash in tree.commits:
        return tree.place
    # Git says nothing about a tree that another user owns.
    if not tree.addresses and folder.resolve().is_relative_to(address):
        return str(folder.resolve().relative_to(address))
    return None


def place_of_suite_file(checkout: Path, suite_name: str) -> str | None:
    """Return the folder in which the checkout has a version of this same suite."""
    for path in map(Path, sorted(tracked_files(checkout))):
        if is_suite(checkout / path, suite_name):
            return str(path.parent)
    return None


def is_suite(file: Path, suite_name: str) -> bool:
    """Return whether this is a suite of that name. It may be one that no longer loads."""
    if file.suffix not in (".yaml", ".yml") or not file.is_file():
        return False
    text = file.read_text(errors="replace")
    if suite_name not in text or "benchmarks" not in text:
        return False
    try:
        suite = yaml.load(text, yaml.BaseLoader)  # it builds only lists, dicts and text
    except (yaml.YAMLError, RecursionError):
        return False
    return isinstance(suite, dict) and "benchmarks" in suite and suite.get("name") == suite_name


def _paths(folder: Path, *arguments: str) -> list[str]:
    command, *rest = arguments
    return _ask(folder, command, "-z", *rest).split("\0")[:-1]


def _ask(folder: Path, *arguments: str) -> str:
    """Return git's answer, or nothing if there is no repository here or no git."""
    try:
        return git(folder, "--no-optional-locks", *arguments)
    except (StepFailed, FileNotFoundError):
        return ""
