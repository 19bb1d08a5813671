import csv
import io
import json

import pytest

from tests.project import command

SPEED = {"speed": {"pattern": r"\d+", "better": "higher"}}


@pytest.mark.slow
def test_a_trend_follows_each_series_and_leaves_out_ad_hoc_runs(project):
    for speed, options, version in [
        (100, [], 1),
        (1, ["--set", "trials=2"], 1),
        (90, [], 1),
        (5, [], 2),
    ]:
        project.write(command("b", f"echo {speed}", metrics=SPEED, version=version))
        project.run(*options, exit_status=3 if speed == 90 else 0)
    rows = sorted(project.query("trend", "--metric", "speed"), key=lambda row: row["started"])
    assert [(row["value"], row["change"]) for row in rows] == [
        (100, None),
        (90, pytest.approx(-0.1)),
        (5, None),
    ]
    table = project.call("query", "trend", "--metric", "speed").stdout
    assert "-10.0%" in table
    assert table.count("demo: b [default] speed") == 2


@pytest.mark.slow
def test_an_empty_store_has_every_table(project):
    for table in ("runs", "results", "metrics", "changes", "trend"):
        assert project.query(f"SELECT run_id FROM {table}") == []


@pytest.mark.slow
def test_rows_without_their_commit_mark_are_not_seen(project):
    project.write(command("b", "true"))
    project.run("--run-id", "r")
    next(project.store.glob("tables/runs/demo/*")).unlink()
    assert project.query("SELECT * FROM metrics") == []
    project.run("--run-id", "r")
    assert len(project.query("SELECT * FROM results")) == 1


@pytest.mark.slow
def test_a_damaged_or_lost_table_file_is_written_again(project):
    project.write(command("b", "true"))
    project.run()
    [file] = project.store.glob("tables/metrics/demo/*")
    file.write_bytes(file.read_bytes()[:100])
    assert "written again" in project.call("query", "trend").stderr
    file.unlink()
    project.call("publish", "--all")
    assert len(project.query("trend")) == 3


@pytest.mark.slow
def test_users_text_stays_text(project):
    name = "=1+1 [red]x[/] :smile: '"
    project.store = project.root / "it's [a] *store"
    project.variables["BENCHMARK_OPS_STORE"] = str(project.store)
    project.write(command(name, "true", params={"p": "\x1b]0;title\x07"}, labels={"team": "a"}))
    shown = project.call("run", project.file, "--label", "why=b").stdout
    assert name in shown
    assert "\x1b" not in shown + project.call("query", "trend").stdout
    assert project.query("trend", "--benchmark", name)
    assert json.loads(project.query("SELECT labels FROM results")[0]["labels"]) == {
        "team": "a",
        "why": "b",
    }
    text = project.call(
        "query", "SELECT benchmark, -1.5 AS n FROM results", "--format", "csv"
    ).stdout
    assert list(csv.reader(io.StringIO(text))) == [["benchmark", "n"], [f"'{name}", "-1.5"]]


def test_json_has_numbers_as_numbers_and_no_nan(project):
    sql = "SELECT SUM(1) AS a, 0.5 AS a, CAST('nan' AS FLOAT64) AS b"
    assert project.query(sql) == [{"a": 1, "a_1": 0.5, "b": None}]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("trnd", "did you mean 'trend'"),
        ("SELECT valeu FROM metrics", "valeu"),
        ("SELECT * FROM metric", "did you mean 'metrics'"),
        ("SELECT FROM WHERE", "bad SQL"),
        ("DROP TABLE runs", "one SELECT"),
    ],
)
@pytest.mark.slow
def test_a_bad_query_is_bad_input(project, query, cause):
    assert cause in project.call("query", query, exit_status=2).stderr
