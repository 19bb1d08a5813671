"""Pins a git repository to a commit, and checks pinned commits out."""

import hashlib
import logging
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark_ops.disk.folders import build_once
from benchmark_ops.disk.locations import cache_folder
from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Commit
from benchmark_ops.redaction import last_part, without_credentials
from benchmark_ops.schema.environment import Environment, Repository

log = logging.getLogger(__name__)

_GIT_SECONDS = 1800


def pin_repository(repository: Repository, folder: Path) -> Commit:
    url, branch, commit = repository.url, repository.branch, repository.commit
    if not commit:
        names = [f"refs/heads/{branch}", f"refs/tags/{branch}^{{}}", f"refs/tags/{branch}"]
        names = names if branch else ["HEAD"]
        listed = git(folder, "ls-remote", "--symref", "--", url, *names).splitlines()
        hashes = {line.split()[1]: line.split()[0] for line in listed}
        if not (commit := next((hashes[name] for name in names if name in hashes), None)):
            raise StepFailed(f"{url} has no branch or tag {branch or 'at all'}")
        if not branch and listed[0].startswith("ref: "):
            branch = listed[0].split()[1].removeprefix("refs/heads/")
    elif len(commit) < 40:  # a server knows only whole hashes
        with cloned_history(url, folder) as clone:
            try:
                commit = git(clone, "rev-parse", "--verify", f"{commit}^{{commit}}").strip()
            except StepFailed:
                raise StepFailed(f"{url} has no commit {commit}, or several") from None
    return Commit(url=without_credentials(url), branch=branch, hash=commit)


@contextmanager
def cloned_history(url: str, folder: Path) -> Iterator[Path]:
    """Yield a temporary clone that has the commits, and none of their files."""
    with tempfile.TemporaryDirectory() as clone:
        git(folder, "clone", "--bare", "--filter=tree:0", "--", url, clone)
        yield Path(clone)


def check_out(environment: Environment, commits: dict[str, Commit], folder: Path) -> Path:
    """Return a folder that holds a checkout of each commit, under its repository's name."""
    identity = " ".join(f"{name} {commit.hash}" for name, commit in sorted(commits.items()))
    checkouts = cache_folder() / "repositories" / hashlib.sha256(identity.encode()).hexdigest()[:20]

    def fetch_all(draft: Path) -> None:
        for name, commit in commits.items():
            log.info("checking out %s at %s", commit.url, commit.hash[:12])
            known = environment.repositories.get(name)  # with its credentials
            git(draft, "init", name)
            fetch = ["fetch", "--depth=1", "--", known.url if known else commit.url, commit.hash]
            git(folder, f"--git-dir={draft / name / '.git'}", *fetch)
            git(draft / name, "checkout", "--detach", commit.hash)

    if commits:
        build_once(checkouts, fetch_all)
    return checkouts


def import_variables(
    environment: Environment, commits: dict[str, Commit], checkouts: Path, folder: Path
) -> dict[str, str]:
    """Return the variables through which trials find the checkouts and `python_path`."""
    entries = list(commits) if environment.python_path is None else environment.python_path
    paths = []
    for entry in entries:
        is_pinned = entry.split("/")[0] in commits
        path = (checkouts if is_pinned else folder) / entry
        if not path.exists():
            raise StepFailed(f"the folder {path} of `python_path` does not exist")
        paths.append(str(path))
    variables = {}
    if paths:
        inherited = (dict(os.environ) | environment.env).get("PYTHONPATH")
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [*paths, inherited]))
    if commits:
        variables["BENCHMARK_OPS_REPOSITORIES"] = str(checkouts)
    return variables


def git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_GIT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise StepFailed(f"git did not finish in {_GIT_SECONDS} s") from None
    if done.returncode:
        raise StepFailed(f"git failed: {' '.join(last_part(done.stderr, 1000).split())}")
    return done.stdout
