"""Fetches one commit's files, and those of its submodules."""

import logging
from pathlib import Path

from benchmark_ops.records import Commit
from benchmark_ops.runtime.code.working_tree import address_of, local_tree
from benchmark_ops.runtime.repositories.git import git

log = logging.getLogger(__name__)


def fetch(commit: Commit, url: str, checkout: Path, folder: Path) -> None:
    """Make a new `checkout`. `url` has the credentials, and a relative one starts at `folder`."""
    log.info("checking out %s at %s", commit.url, commit.hash[:12])
    git(checkout.parent, "init", checkout.name)
    git(folder, f"--git-dir={checkout / '.git'}", "fetch", "--depth=1", "--", url, commit.hash)
    git(checkout, "checkout", "--detach", commit.hash)
    if commit.submodules and (checkout / ".gitmodules").exists():
        _fetch_submodules(url, checkout, folder)


def _fetch_submodules(url: str, checkout: Path, folder: Path) -> None:
    address = address_of(url, folder)
    is_local = Path(address).is_absolute()
    # As settings of one command, so that no file has the credentials.
    settings = {"remote.origin.url": address if is_local else url}
    if is_local:  # git keeps a remote repository from reading this machine's
        settings["protocol.file.allow"] = "always"
    if tree := local_tree(url, folder):
        settings |= _local_submodules(checkout, tree)
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    git(checkout, "submodule", "update", "--init", "--recursive", variables=variables)


def _local_submodules(checkout: Path, tree: Path) -> dict[str, str]:
    """Return the URLs of those that the working tree has at the same commit, pushed or not."""
    settings = {}
    for entry in git(checkout, "config", "--file=.gitmodules", "--list", "-z").split("\0"):
        key, _, path = entry.partition("\n")
        if not key.endswith(".path") or not (tree / path / ".git").exists():
            continue
        wanted = git(checkout, "ls-tree", "--object-only", "HEAD", "--", path).strip()
        if wanted and git(tree / path, "rev-list", "--ignore-missing", "-n1", wanted):
            settings[f"{key.removesuffix('.path')}.url"] = str(tree / path)
    return settings
