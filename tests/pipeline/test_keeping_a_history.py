"""`formerly`, the commands that decide, and machine time, through the real command."""

import shlex

import pytest

from tests.project import command
from tests.regressions.test_verdicts import SCRIPT, SPEED, night, verdicts

pytestmark = pytest.mark.slow


def write(project, *benchmarks, factor=100, **suite):
    environments = {"default": {"env": {"FACTOR": str(factor)}}}
    project.write(*benchmarks, environments=environments, **suite)


def speedy(name, **more):
    return command(name, SCRIPT, metrics=SPEED, **more)


@pytest.fixture(autouse=True)
def level(project):
    (project.root / "level").write_text("1000")


def trend(project, benchmark):
    return project.query("trend", "--benchmark", benchmark, "--metric", "speed")


def test_a_renamed_benchmark_keeps_its_series_and_its_reference_build(project):
    write(project, speedy("parse"))
    night(project)
    write(project, speedy("decode", formerly="parse"), factor=80)
    renamed = night(project, exit_status=3)
    [change] = renamed["changes"]
    assert (change["benchmark"], change["culprit"]) == ("decode", "FACTOR")
    assert [difference["name"] for difference in change["differences"]] == ["FACTOR"]
    assert renamed["new_series"] == []
    # The key has done its work, and the old name is free again.
    write(project, speedy("decode"), speedy("parse"), factor=80)
    later = night(project)
    assert (verdicts(later), later["open_changes"]) == ([], [change])
    assert later["new_series"] == ["parse [default]: its benchmark is new"]
    points = trend(project, "decode")
    assert [point["change"] for point in points] == [None, pytest.approx(-0.2), 0]
    assert len({point["series"] for point in points}) == len(trend(project, "parse")) == 1


def test_a_name_that_comes_back_has_only_the_history_that_formerly_gives_it(project):
    other = command("a", "echo speed 5", metrics=SPEED)
    write(project, speedy("a"))
    night(project)
    write(project, speedy("b", formerly="a"))
    night(project)
    write(project, other)
    assert verdicts(night(project)) == ["missing"]
    write(project, speedy("b"), other, factor=80)
    assert verdicts(night(project, exit_status=3)) == ["regression"]
    write(project, speedy("a", formerly="b"), factor=80)
    for _ in range(2):
        back = night(project)
        assert verdicts(back) == []
        assert [change["benchmark"] for change in back["open_changes"]] == ["a"]
    assert {row["benchmark"] for row in project.query("flakiness")} == {"a"}


def test_new_series_say_why_and_suggest_what_keeps_the_history(project):
    write(project, speedy("parse"), speedy("sized", params={"n": 1}), speedy("versioned"))
    assert night(project)["new_series"] == []
    sized = {"params": {"n": 1}, "matrix": {"threads": [4, 8]}}
    write(project, speedy("decode"), speedy("sized", **sized), speedy("versioned", version="2"))
    decode, four, _, versioned = night(project)["new_series"]
    assert 'If it was renamed, `formerly: "parse"` keeps the history' in decode
    assert '`formerly: {params: {"threads": 4}}`' in four
    assert versioned == "versioned [default]: its `version` went from 1 to 2"

    sized["formerly"] = {"params": {"threads": 4}}
    others = speedy("decode", formerly="parse"), speedy("versioned", version="2")
    write(project, speedy("sized", **sized), *others)
    mended = night(project)
    assert (verdicts(mended), mended["new_series"]) == ([], [])
    first, _, third = (
        row["run_id"] for row in project.query("SELECT run_id FROM runs ORDER BY started")
    )
    for benchmark in ("decode", "sized"):
        series = {point["run_id"]: point["series"] for point in trend(project, benchmark)}
        assert series[first] in {
            it["series"] for it in trend(project, benchmark) if it["run_id"] == third
        }


@pytest.mark.parametrize(
    ("formerly", "said"),
    [
        ("other", "the suite still has a benchmark 'other'"),
        ("taken", "'other' was formerly 'taken' too"),
        ({}, "give an earlier `name`, or the `params`"),
    ],
)
def test_a_history_has_one_heir(project, formerly, said):
    write(project, speedy("other", formerly="taken"), speedy("new", formerly=formerly))
    assert said in project.call("plan", project.file, exit_status=2).stderr


def test_each_command_says_how_to_undo_it_and_all_machine_time_is_counted(project):
    write(project, speedy("a"))
    first = night(project)["run_id"]
    write(project, speedy("a"), factor=80, price_per_hour=7200)
    night(project, exit_status=3)
    assert "--reason" in project.call("dismiss", "demo", exit_status=2).stderr
    for words in (
        ["dismiss", "demo", "a*", "--reason", "noise"],
        ["exclude", project.file, first, "--reason", "cold"],
        ["note", "demo", first, "new fans"],
    ):
        hint = project.call(*words).stderr.partition("To take it back: benchmark-ops ")[2]
        project.call(*shlex.split(hint))
    decided = project.query("SELECT kind FROM decisions WHERE undone_at > decided_at ORDER BY 1")
    assert [row["kind"] for row in decided] == ["dismiss", "exclude", "note"]

    project.call("compare", project.file, "--baseline", "default", "--candidate", "default")
    [spent] = project.query("machine_time")
    parts = [spent[f"{it}_seconds"] for it in ("measuring", "confirming", "bisecting", "comparing")]
    assert min(parts) > 0
    assert (spent["runs"], spent["total_seconds"]) == (3, pytest.approx(sum(parts)))
    [unpriced] = project.query("SELECT seconds FROM results WHERE price_per_hour IS NULL")
    assert spent["cost"] == pytest.approx(2 * (spent["total_seconds"] - unpriced["seconds"]))
