import json

import pytest

from tests.changes.test_verdicts import begin, write
from tests.project import REPOSITORY, command

pytestmark = pytest.mark.slow


def test_the_smoke_suite_through_airflow(project):
    done = project.call(
        "run",
        "smoke",
        "--airflow",
        "--json",
        "--set",
        "trials=1",
        "--set",
        "budget=1",
        "--set",
        "shape=3x64x64",
    )
    assert "Airflow's DAG run: success" in done.stderr
    summary = json.loads(done.stdout)
    assert summary["run_id"].startswith("manual__")
    assert {result["status"] for result in summary["results"]} <= {"ok", "skipped"}
    assert summary["results"][0]["profile"]["kernels"]
    speeds = project.query("SELECT value FROM metrics WHERE name = 'throughput' AND value > 0")
    assert len(speeds) == sum(result["status"] == "ok" for result in summary["results"])


def test_a_failure_turns_its_task_and_the_run_red_and_the_rest_is_published(project, airflow):
    project.write(
        command("good {{ 1/0 }}", "true"),
        command("bad", "echo >> ran; false"),
        command("unbuilt", "true", environment="{{ gone }}"),
        environments={"{{ gone }}": {"python": "/no/python"}},
    )
    outcome = airflow.run(benchmarks=[], overrides=None, labels=[""], framework_version="")
    assert outcome.state == "failed"
    assert outcome.states[("measure", "good {{ 1/0 }} [default]")] == "success"
    assert {task for task, state in outcome.states.items() if state != "success"} == {
        ("resolve", "{{ gone }}"),
        ("measure", "bad [default]"),
        ("measure", "unbuilt [{{ gone }}]"),
        ("confirm", None),  # skipped, since there is no suspect
        ("verdict", None),
    }
    assert max(outcome.tries.values()) == 1
    assert len(project.lines("ran")) == 1
    assert project.query("SELECT cases, failed, ad_hoc FROM runs") == [
        {"cases": 3, "failed": 2, "ad_hoc": False}
    ]


def test_the_forms_answers_shape_the_run(project, airflow):
    project.write(command("a", 'echo "$text" >> ran', params={"text": "x"}), command("b", "false"))
    outcome = airflow.run(
        benchmarks=["a"], overrides=["text={{ 1/0 }}"], trials=2, labels=["why=test"]
    )
    assert outcome.state == "success"
    assert project.lines("ran") == ["{{ 1/0 }}"] * 2
    assert project.query("SELECT ad_hoc, labels FROM runs") == [
        {"ad_hoc": True, "labels": '{"why": "test"}'}
    ]


def test_an_answer_beyond_the_suite_fails_the_run_before_anything_is_measured(project, airflow):
    project.write(command("a", "touch ran"))
    outcome = airflow.run(overrides=["LD_PRELOAD=/tmp/x.so"])
    assert (outcome.state, outcome.states[("start", None)]) == ("failed", "failed")
    assert not (project.folder / "ran").exists()


def test_the_shipped_dags_parse_without_heavy_imports(airflow):
    script = f"""
import json, os, runpy, sys
import airflow.sdk
del os.environ["BENCHMARK_OPS_SUITE"]
before = set(sys.modules)
dags = [runpy.run_path(f"{REPOSITORY}/dags/{{name}}.py")["dag"] for name in ("nightly", "smoke")]
heavy = {{"numpy", "scipy", "pyarrow", "duckdb", "sqlglot"}} & (set(sys.modules) - before)
print(json.dumps([[(dag.dag_id, dag.schedule) for dag in dags], sorted(heavy)]))
"""
    parsed = json.loads(airflow.python("-c", script).splitlines()[-1])
    assert parsed == [[["nightly", "0 2 * * *"], ["smoke", None]], []]


def test_a_regression_is_confirmed_by_a_task_and_turns_the_run_red(project, airflow):
    begin(project)
    write(project, env={"FACTOR": "80"})
    outcome = airflow.run()
    assert (outcome.state, outcome.states[("confirm", "a [default]")]) == ("failed", "success")
    assert project.query("SELECT verdict, evidence FROM changes") == [
        {"verdict": "regression", "evidence": "interleaved"}
    ]
