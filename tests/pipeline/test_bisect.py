import json

import pytest

from benchmark_ops.errors import BadInput
from benchmark_ops.runtime.repositories.ranges import commits_between
from tests.kinds.test_python import commit
from tests.project import command
from tests.repository import git


@pytest.mark.slow
@pytest.mark.parametrize("as_range", [False, True])
def test_bisect_names_the_first_bad_commit(project, as_range):
    commits = [commit(project.root / "origin", number) for number in (100, 101, 99, 120, 121)]
    environment = {"repositories": {"r": {"url": "../origin"}}, "python_path": ["r/lib"]}
    project.write(
        {"name": "f", "python": "theirs.f", "metrics": {"number": {"better": "lower"}}},
        environments={"default": environment},
    )
    given = "HEAD~4..trunk" if as_range else ",".join(commits)
    found = json.loads(project.call("bisect", project.file, "--commits", given, "--json").stdout)
    assert (found["last_good"], found["first_bad"]) == (commits[2], commits[3])
    check = found["comparisons"][-1]
    assert (check["baseline_value"], check["candidate_value"]) == (99, 120)


@pytest.mark.slow
def test_bisect_finds_a_timeout_and_names_what_it_did_not_follow(project):
    pauses = {"e0": "0", "e1": "0", "e2": "5", "e3": "5"}
    more = {"environment": "e0", "timeout": "0.5s", "budget": "0.05s"}
    project.write(
        command("a", 'sleep "$P"; echo speed 1', metrics={"speed": {"pattern": r"(\d)"}}, **more),
        command("b", 'test "$P" = 0', **more),
        environments={name: {"env": {"P": pause}} for name, pause in pauses.items()},
    )
    done = project.call("bisect", project.file, "--environments", ",".join(pauses))
    assert done.stdout.splitlines()[-2:] == [
        "Not followed: b: failed, e3: exit status 1",
        "Last good: e1. First bad: e2.",
    ]


@pytest.mark.parametrize("url", ["origin", "bare.git"])
def test_a_range_follows_first_parents_from_its_start(tmp_path, url):
    origin = tmp_path / "origin"
    root, early = commit(origin, 0), commit(origin, 1)
    git(origin, "checkout", "-q", "-b", "side", root)
    side = commit(origin, 2)
    git(origin, "checkout", "-q", "trunk")
    git(origin, "merge", "-q", "-s", "ours", "-m", "merge", "side")
    merge, last = git(origin, "rev-parse", "HEAD"), commit(origin, 3)
    git(tmp_path, "clone", "-q", "--bare", "origin", "bare.git")
    ranges = {(root[:8], "trunk"): [root, early], ("side", "HEAD"): [side]}
    for ends, start in ranges.items():
        assert [it.hash for it in commits_between(url, tmp_path, *ends)] == [*start, merge, last]
    with pytest.raises(BadInput, match="side does not come after trunk"):
        commits_between(url, tmp_path, "trunk", "side")
    with pytest.raises(BadInput, match="has no commit, branch or tag --all"):
        commits_between(url, tmp_path, "--all", "trunk")
