"""A night's search. Costs are exact, so that other tests' load decides nothing."""

import json

import pytest

from tests.project import command, wait_for
from tests.repository import commit_files, git
from tests.runtime.test_environments import make_wheel

pytestmark = pytest.mark.slow

COST = {"cost": {"pattern": r"cost (\d+)", "better": "lower"}}


def reading(name, file=None, before=""):
    script = f'{before}echo cost "$(( $(cat "$BENCHMARK_OPS_REPOSITORIES/r/{file or name}") + E ))"'
    return command(name, script, metrics=COST)


def write(project, *benchmarks, env=None, **more):
    environment = {"repositories": {"r": {"url": "../origin"}}, "env": env or {}}
    project.write(*benchmarks, environments={"default": environment}, **more)


def history(project, costs):
    """Commit each file's cost in turn, and return the hashes."""
    return [
        commit_files(project.root / "origin", files, f"Change {number}")
        for number, files in enumerate(costs)
    ]


def regressions(summary):
    changes = summary["changes"]
    return {change["benchmark"]: change for change in changes if change["verdict"] == "regression"}


def test_each_case_gets_its_own_commit_and_cases_with_one_cause_share_a_search(project, inbox):
    history(project, [{"a": 100, "b": 100}])
    git(project.root / "origin", "remote", "add", "origin", "git@github.com:acme/lib.git")
    write(project, reading("a"), reading("twin", "a"), reading("b"))
    project.summary()
    costs = [{}, {"a": 130}, {}, {"a": "("}, {"a": 130}, {}, {"b": 110}, {}]
    commits = history(project, costs)
    done = project.call("run", project.file, "--json", exit_status=3)
    found = regressions(json.loads(done.stdout))
    culprits = {name: change["culprit"] for name, change in found.items()}
    assert culprits == {"a": commits[1], "twin": commits[1], "b": commits[6]}
    assert done.stderr.count("bisect: ") == 2
    assert found["a"]["finding"] == found["twin"]["finding"] != found["b"]["finding"]
    rows = project.query("SELECT benchmark, culprit FROM changes")
    assert {row["benchmark"]: row["culprit"] for row in rows} == culprits
    [message] = inbox.messages
    link = f"https://github.com/acme/lib/commit/{commits[6]}"
    line = f'culprit: r {commits[6][:12]} "Change 6" by t, +10.0% by itself {link}'
    assert line in message["message"]


def test_a_variable_is_told_from_commits_and_a_broken_parent_leaves_two(project):
    history(project, [{"a": 100}])
    write(project, reading("a"), env={"E": "0", "UNUSED": "0"})
    project.summary()
    history(project, [{}, {}])
    write(project, reading("a"), env={"E": "20", "UNUSED": "1"})
    assert regressions(project.summary(exit_status=3))["a"]["culprit"] == "E"
    commits = history(project, [{}, {"a": "("}, {"a": 200}, {}])
    change = regressions(project.summary(exit_status=3))["a"]
    assert (change["culprit"], change["search"]["is_finished"]) == (None, True)
    assert [suspect["after"] for suspect in change["search"]["suspects"]] == commits[1:3]
    assert "could not be judged" in change["search"]["doubt"]


def test_an_edit_that_lands_with_a_commit_is_not_blamed_on_it(project):
    history(project, [{"a": 100}])
    write(project, reading("a", before="E=$(cat extra.cfg); "))
    (project.folder / "extra.cfg").write_text("0")
    project.summary()
    history(project, [{}])
    (project.folder / "extra.cfg").write_text("50")
    change = regressions(project.summary(exit_status=3))["a"]
    assert change["culprit"] is None
    assert change["search"]["doubt"].endswith("leaves the edits to extra.cfg")


def test_the_package_at_fault_is_found_among_those_that_changed(project):
    wheels = project.root / "wheels"
    (project.folder / "uv.toml").write_text("no-index = true")
    project.variables["UV_FIND_LINKS"] = str(wheels)
    project.variables["BENCHMARK_OPS_CACHE"] = str(project.root / "cache")
    names = ["bo_test_a", "bo_test_b", "bo_test_c"]
    script = f"python -c 'import {', '.join(names)}; print(\"cost\", 100 + bo_test_b.VALUE)'"
    project.write(command("a", script, metrics=COST), environments={"default": {"packages": names}})
    for name in [*names, "numpy", "pillow"]:
        make_wheel(wheels, name, "1.0")
    project.summary()
    for name in names:
        make_wheel(wheels, name, "2.0", value=25)
    change = regressions(project.summary(exit_status=3))["a"]
    [cause] = change["search"]["suspects"]
    assert (change["culprit"], cause["before"], cause["after"]) == ("bo-test-b", "1.0", "2.0")


def test_a_search_resumes_after_a_kill_and_goes_on_when_the_budget_has_ended(project, inbox):
    history(project, [{"a": 100}])
    pause = f"if [ -e {project.root}/pause ] && [ -e $BENCHMARK_OPS_REPOSITORIES/r/middle ]; then "
    benchmark = reading("a", before=f"{pause}touch {project.root}/paused; sleep 99; fi; ")
    secret = {"API_TOKEN": "hush-in-env"}  # so the stored suite is not whole
    write(project, benchmark, env=secret, culprit_budget="0.001s")
    project.summary()
    commits = history(project, [{}, {}, {"middle": 1}, {"a": 150}])
    (project.root / "origin/middle").unlink()
    history(project, [{}, {}, {}])
    (project.root / "pause").touch()
    process = project.spawn("run", project.file, "--run-id", "bad")
    wait_for((project.root / "paused").exists)
    process.kill()
    process.communicate()
    (project.root / "pause").unlink()

    change = regressions(project.summary("--run-id", "bad", exit_status=3))["a"]
    assert (change["culprit"], change["search"]["is_finished"]) == (None, False)
    assert "the next run goes on" in inbox.messages[0]["message"]
    write(project, benchmark, env=secret)
    for _ in range(2):
        later = project.summary()
        assert later["changes"] == []
        assert [change["culprit"] for change in later["open_changes"]] == [commits[3]]
    assert project.query("SELECT run_id, culprit FROM changes") == [
        {"run_id": "bad", "culprit": commits[3]}
    ]
    titles = [message["title"] for message in inbox.messages]
    assert titles == ["demo: 1 regression", "demo: 1 culprit found"]
