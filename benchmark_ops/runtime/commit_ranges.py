"""The commits between two of a repository's."""

from pathlib import Path

from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import without_credentials
from benchmark_ops.runtime.code.working_tree import local_tree
from benchmark_ops.runtime.repositories import cloned_history, git


def commits_between(url: str, folder: Path, first: str, last: str) -> list[str]:
    """Return `first`, and then the commits after it among the first parents of `last`, in order.

    A relative `url` starts at `folder`.
    """
    if tree := local_tree(url, folder):  # only it knows `origin/main`
        return _listed(tree, url, first, last)
    with cloned_history(url, folder) as clone:
        return _listed(clone, url, first, last)


def _listed(repository: Path, url: str, first: str, last: str) -> list[str]:
    start, end = (_hash_of(repository, url, name) for name in (first, last))
    span = f"{start}..{end}"
    descendants = set(git(repository, "rev-list", "--ancestry-path", span).split())
    if not descendants:
        raise BadInput(f"{last} does not come after {first} in {without_credentials(url)}")
    main_line = git(repository, "rev-list", "--first-parent", "--reverse", span).split()
    return [start, *(commit for commit in main_line if commit in descendants)]


def _hash_of(repository: Path, url: str, name: str) -> str:
    try:
        found = git(repository, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except StepFailed:
        raise BadInput(f"{without_credentials(url)} has no commit, branch or tag {name}") from None
    return found.strip()
