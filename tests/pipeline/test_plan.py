import json

import pytest

from benchmark_ops.pipeline import plan as planning
from benchmark_ops.records import Options
from benchmark_ops.storage.store import open_store
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import find_suite, load_suite
from benchmark_ops.suite.selection import select
from tests.project import command


def planned(tmp_path, *benchmarks):
    suite = Suite.model_validate({"name": "demo", "benchmarks": list(benchmarks)})
    return planning.make_plan(open_store(str(tmp_path)), select(suite, Options(), "suite.yaml"))


@pytest.mark.slow
def test_plan_runs_nothing_and_predicts_from_history(project):
    project.write(command("nap", "sleep 0.2; touch ran", matrix={"n": [1, 2]}))
    plan = json.loads(project.call("plan", project.file, "--json").stdout)
    assert [(c["benchmark"], c["params"]) for c in plan["cases"]] == [
        ("nap", {"n": 1}),
        ("nap", {"n": 2}),
    ]
    assert plan["predicted_seconds"] is None
    assert not project.store.exists()
    assert not (project.folder / "ran").exists()
    took = sum(
        result["seconds"] + result["setup_seconds"] for result in project.summary()["results"]
    )
    assert (
        json.loads(project.call("plan", project.file, "--json").stdout)["predicted_seconds"] == took
    )
    assert "Machine time: about" in project.call("plan", project.file).stdout


def test_many_benchmarks_are_packed_with_others_of_the_same_needs(tmp_path):
    plan = planned(
        tmp_path, *(command(f"b{n}", "true", resources={"gpus": n % 2}) for n in range(2001))
    )
    assert len(plan.shards) <= planning.MOST_SHARDS
    assert sorted(at for shard in plan.shards for at in shard.cases) == list(range(2001))
    assert all(len({at % 2 for at in shard.cases}) == 1 for shard in plan.shards)


def test_a_long_benchmark_is_split(tmp_path, monkeypatch):
    benchmark = command("long", "true", matrix={"n": list(range(6))})
    history = [{"case_id": c.id, "seconds": 1500} for c in planned(tmp_path, benchmark).cases]
    monkeypatch.setattr(planning, "recent_results", lambda *_: history)
    assert [shard.cases for shard in planned(tmp_path, benchmark).shards] == [
        (0, 1),
        (2, 3),
        (4, 5),
    ]


def test_the_storage_study_is_210_trials_in_under_40_lines(tmp_path):
    file = find_suite("storage")
    selection = select(load_suite(file), Options(), file)
    assert sum(selection.suite.benchmark_of(case).trials for case in selection.cases) == 210
    assert len(planning.make_plan(open_store(str(tmp_path)), selection).shards) == 5 * 7
    assert len(file.read_text().splitlines()) < 40


def test_thousands_of_operator_cases_are_dealt_into_a_few_even_shards(tmp_path, monkeypatch):
    benchmark = {
        "name": "ops",
        "operators": "all",
        "matrix": {"dtype": ["float16", "float32", "float64"]},
    }
    suite = Suite.model_validate(
        {
            "name": "demo",
            "environments": {"default": {"framework": "mxnet"}},
            "benchmarks": [benchmark],
        }
    )
    selection = select(suite, Options(), "suite.yaml")
    history = [
        {"case_id": case.id, "seconds": 60 if n % 97 == 0 else 0.3}
        for n, case in enumerate(selection.cases)
    ]
    monkeypatch.setattr(planning, "recent_results", lambda *_: history)
    lengths = [
        shard.predicted_seconds
        for shard in planning.make_plan(open_store(str(tmp_path)), selection).shards
    ]
    assert len(selection.cases) > 1500
    assert 2 <= len(lengths) <= 4
    assert max(lengths) - min(lengths) < 1
