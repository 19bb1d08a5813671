"""The git checkout that a suite is in: its merge base, and its working tree as a commit."""

import shutil
import tempfile
from pathlib import Path

from benchmark_ops.errors import BadInput, StepFailed, listed
from benchmark_ops.runtime.code.file_kinds import is_built, is_code, is_package_data
from benchmark_ops.runtime.repositories.git import git

# Always the same, so that the same edits give the same commit, whose build is then cached.
_SNAPSHOT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "benchmark-ops", "EMAIL": "-", "DATE": "@1000000000 +0000"}.items()
}


def root_of(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel").rstrip("\n"))
    except StepFailed as error:
        raise BadInput(f"the suite's folder, {folder}, is in no git checkout ({error})") from None


def merge_base(root: Path, base: str) -> str:
    """Return the last commit that HEAD shares with `base`, or with its remote's branch."""
    verify = ["rev-parse", "--verify", "--quiet", "--end-of-options"]
    branches = [f"refs/heads/{base}", f"refs/remotes/origin/{base}", f"{base}@{{upstream}}"]

    def commits_named(names: list[str]) -> list[str]:
        answers = (_answer(root, *verify, f"{name}^{{commit}}") for name in names)
        return list(filter(None, answers))

    if base == "HEAD":  # the remote has one too
        branches = []
    tips = commits_named(branches) or commits_named([base])
    found = _answer(root, "merge-base", "HEAD", *tips) if tips else None
    if found:
        return found
    cause = f"HEAD shares no commit with {base}" if tips else f"there is no branch or commit {base}"
    if _answer(root, "rev-parse", "--is-shallow-repository") == "true":
        cause += "; this clone is shallow, so fetch its whole history first"
    raise BadInput(f"--base: in {root}, {cause}")


def head_of(root: Path) -> str:
    return git(root, "rev-parse", "HEAD").strip()


def snapshot(root: Path) -> str:
    """Return a commit of the working tree: HEAD, or one that no branch has, with the edits.

    It has the untracked files that are code, or in a package. The index stays as it is.
    """
    _refuse_edited_submodules(root)
    untracked = _paths(root, "ls-files", "-z", "--others", "--exclude-standard")
    new_code = [path for path in untracked if _is_own_code(root, Path(path))]
    with tempfile.TemporaryDirectory() as scratch:
        index, paths = Path(scratch, "index"), Path(scratch, "paths")
        shutil.copy2(root / git(root, "rev-parse", "--git-path", "index").rstrip("\n"), index)
        variables = {"GIT_INDEX_FILE": str(index), "GIT_LITERAL_PATHSPECS": "1"}
        # A lower-case tag marks a file whose edits git has been told to overlook.
        entries = _paths(root, "ls-files", "-z", "-v")
        if overlooked := [entry[len("h ") :] for entry in entries if entry[0].islower()]:
            unmark = ["update-index", "--no-assume-unchanged", "--", *overlooked]
            git(root, *unmark, variables=variables)
        git(root, "add", "--update", variables=variables)
        if new_code:
            paths.write_text("\0".join(new_code), encoding="utf-8")
            add = ["add", f"--pathspec-from-file={paths}", "--pathspec-file-nul"]
            git(root, *add, variables=variables)
        tree = git(root, "write-tree", variables=variables).strip()
    if tree == git(root, "rev-parse", "HEAD^{tree}").strip():
        return head_of(root)
    commit = ["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Uncommitted edits", tree]
    return git(root, *commit, variables=_SNAPSHOT_IDENTITY).strip()


def _is_own_code(root: Path, path: Path) -> bool:
    """Return false for what is in a virtual environment or a build that git does not ignore."""
    folders = [root / folder for folder in path.parents[:-1]]
    if any(is_built(folder) or (folder / "pyvenv.cfg").exists() for folder in folders):
        return False
    return is_code(root / path) or is_package_data(root, path)


def _refuse_edited_submodules(root: Path) -> None:
    entries = _paths(root, "--no-optional-locks", "status", "-z", "--porcelain=v2", "--no-renames")
    rows = [entry.split(" ", 8) for entry in entries if entry.startswith("1 ")]
    # A submodule's field is S, and then letters for a new commit, edits and untracked files.
    if edited := [row[-1] for row in rows if row[2].startswith("S") and "M" in row[2]]:
        raise BadInput(f"commit the edits in the submodule {listed(edited)} first")


def _paths(root: Path, *arguments: str) -> list[str]:
    return git(root, *arguments).split("\0")[:-1]


def _answer(root: Path, *arguments: str) -> str | None:
    try:
        return git(root, *arguments).strip()
    except StepFailed:
        return None
