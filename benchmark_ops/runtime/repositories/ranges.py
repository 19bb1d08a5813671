"""The commits between two of a repository's, and what they say of themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.redaction import without_credentials
from benchmark_ops.runtime.code.working_tree import address_of, local_tree
from benchmark_ops.runtime.repositories.git import cloned_history, git

_FIELDS = "%H%x00%ct%x00%an%x00%s%x00"
_LONGEST_TEXT = 200


class LoggedCommit(NamedTuple):
    hash: str
    date: datetime  # when it was committed
    author: str
    subject: str
    link: str | None


def commits_between(url: str, folder: Path, first: str, last: str) -> list[LoggedCommit]:
    """Return `first`, and then the commits after it among the first parents of `last`, in order.

    A relative `url` starts at `folder`.
    """
    with _history(url, folder) as repository:
        url = str(local_tree(url, folder) or url)  # `.` would read badly in a message
        start, end = (hash_of(repository, url, name) for name in (first, last))
        span = f"{start}..{end}"
        descendants = set(git(repository, "rev-list", "--ancestry-path", span).split())
        if not descendants:
            raise BadInput(f"{last} does not come after {first} in {without_credentials(url)}")
        pages = _commit_pages(repository)
        main_line = _log(repository, pages, "--first-parent", "--reverse", span)
        later = [commit for commit in main_line if commit.hash in descendants]
        return _log(repository, pages, "-n1", start) + later


def is_revert(subject: str) -> bool:
    return "revert" in subject.lower()


def is_ancestor(url: str, folder: Path, commit: str, tip: str) -> bool:
    with _history(url, folder) as repository:
        return not git(repository, "rev-list", "-n1", commit, f"^{tip}")


def ends_of(commit_range: str) -> tuple[str, str]:
    first, dots, last = commit_range.strip().partition("..")
    if not first or not dots or last.startswith("."):
        raise BadInput(f"--commits: write a range as FIRST..LAST, not as {commit_range}")
    return first, last or "HEAD"


@contextmanager
def _history(url: str, folder: Path) -> Iterator[Path]:
    if tree := local_tree(url, folder):  # only it knows `origin/main`
        yield tree
    else:
        with cloned_history(url, folder) as clone:
            yield clone


def hash_of(repository: Path, url: str, name: str) -> str:
    try:
        found = git(repository, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except StepFailed:
        raise BadInput(f"{without_credentials(url)} has no commit, branch or tag {name}") from None
    return found.strip()


def _log(repository: Path, pages: str | None, *arguments: str) -> list[LoggedCommit]:
    options = ["--no-commit-header", f"--format={_FIELDS}"]
    commits = []
    for line in git(repository, "rev-list", *options, *arguments, "--").split("\0\n")[:-1]:
        commit, seconds, author, subject = line.split("\0", 3)
        date = datetime.fromtimestamp(int(seconds), UTC)
        texts = [without_credentials(text)[:_LONGEST_TEXT] for text in (author, subject)]
        commits.append(LoggedCommit(commit, date, texts[0], texts[1], pages and pages + commit))
    return commits


def _commit_pages(repository: Path) -> str | None:
    """Return the address that a hash completes, if the remote is on GitHub or GitLab."""
    remote = git(repository, "config", "--default=", "--get", "remote.origin.url").strip()
    host, _, path = address_of(remote, repository).partition("/")
    if "github" in host.split("."):
        return f"https://{host.removeprefix('ssh.')}/{path}/commit/"
    if "gitlab" in host.split("."):
        return f"https://{host.removeprefix('altssh.')}/{path}/-/commit/"
    return None
