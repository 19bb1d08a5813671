"""Builds from the commits of a suite's repository, or of the checkout that the suite is in."""

from pathlib import Path

from benchmark_ops.errors import BadInput
from benchmark_ops.records import Options, Pairing, Side
from benchmark_ops.runtime.code.working_tree import address_of, working_tree_of
from benchmark_ops.runtime.repositories import local_checkout
from benchmark_ops.runtime.repositories.importing import checkout_at
from benchmark_ops.runtime.repositories.pins import pin_repository
from benchmark_ops.runtime.repositories.ranges import (
    LoggedCommit,
    commits_between,
    ends_of,
    hash_of,
    is_ancestor,
)
from benchmark_ops.suite.builds import repository_of
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import select

_SHOWN_DIGITS = 12


def used_environments(suite: Suite, options: Options, file: Path) -> list[str]:
    return list(select(suite, options, file).suite.environments)


def only_environment(suite: Suite, options: Options, file: Path) -> str:
    first, *others = used_environments(suite, options, file)
    if others:
        raise BadInput(f"give --environment: the benchmarks use {', '.join([first, *others])}")
    return first


def commits_in(suite: Suite, folder: Path, side: Side, commit_range: str) -> list[LoggedCommit]:
    """Return the commits of FIRST..LAST in the side's repository."""
    if _has_no_repository(suite, side):
        url = str(local_checkout.root_of(folder))
    else:
        url = repository_of(suite, side)[1].url
    return commits_between(url, folder, *ends_of(commit_range))


def at_commit(suite: Suite, folder: Path, side: Side, commit: str) -> Side:
    checkout = None
    if _has_no_repository(suite, side):
        root = local_checkout.root_of(folder)
        commit = hash_of(root, str(root), commit)
        checkout = checkout_at(root, commit)
    return side.model_copy(update={"commit": commit, "checkout": checkout})


def leads_to_pin(suite: Suite, folder: Path, side: Side, commit: str) -> bool:
    """Return whether the commit is in the history of the one that a night would measure."""
    if _has_no_repository(suite, side):  # it would measure the working tree
        return False
    _, repository = repository_of(suite, side)
    return is_ancestor(repository.url, folder, commit, pin_repository(repository, folder).hash)


def against_base(suite: Suite, folder: Path, environments: list[str], base: str) -> list[Pairing]:
    """Return, for each environment, the merge base and the working tree."""
    root = local_checkout.root_of(folder)
    old = local_checkout.merge_base(root, base)
    head, new = local_checkout.head_of(root), local_checkout.snapshot(root)
    old_label = f"{base[:100]}@{old[:_SHOWN_DIGITS]}"
    new_label = f"HEAD@{head[:_SHOWN_DIGITS]}" + ("" if new == head else " with edits")
    pairings = []
    for name in environments:
        prefix = f"{name[:50]}: " if len(environments) > 1 else ""
        baseline, candidate = (
            Side(
                environment=name,
                commit=commit,
                repository=_own_repository(suite, name, folder),
                checkout=checkout_at(root, commit),
                label=prefix + label,
            )
            for commit, label in ((old, old_label), (new, new_label))
        )
        pairings.append(Pairing(baseline=baseline, candidate=candidate, is_rough=True))
    return pairings


def _has_no_repository(suite: Suite, side: Side) -> bool:
    environment = suite.available_environments.get(side.environment)
    return bool(environment and not environment.repositories and not side.repository)


def _own_repository(suite: Suite, environment: str, folder: Path) -> str | None:
    """Return the name under which the environment pins the checkout's repository, if it does."""
    addresses = working_tree_of(folder).addresses
    for name, repository in suite.available_environments[environment].repositories.items():
        if address_of(repository.url, folder) in addresses:
            return name
    return None
