import json
import subprocess
import tempfile

import pytest

from tests.project import command


@pytest.mark.slow
def test_hooks_and_monitors_keep_their_output_and_end_only_what_they_started(project):
    stranger = subprocess.Popen(["sleep", "1000"])
    project.write(
        command(
            "b",
            "echo trial >> order; sleep 0.2",
            trials=2,
            params={"n": 7},
            before=["echo before >> order", {"command": "echo v$n", "label": "filer"}],
            after="echo after | tee -a order",
            monitors={
                "watch": "trap 'echo flushed' TERM; echo $n; setsid sleep 1000 & sleep 1000",
                "broken": "exit 1",
            },
        ),
        command("early", "touch ran", before="echo no filer >&2; false"),
        command("late", "false", after="touch cleaned"),
    )
    results = project.run(exit_status=1)
    result = results["b"]
    assert project.lines("order") == ["before", "trial", "after"] * 2
    assert (result["labels"], project.artifact(result, "after.txt")) == (
        {"filer": "v7"},
        "after\n" * 2,
    )
    watched = project.artifact(result, "monitors/watch.txt")
    assert (watched.count("7\n"), watched.count("flushed")) == (2, 2)
    assert result["notes"] == ["the monitor broken failed before the trial ended"]
    assert results["early"]["cause"] == "`before` hook: exit status 1: no filer"
    assert ((project.folder / "ran").exists(), (project.folder / "cleaned").exists()) == (
        False,
        True,
    )
    assert (project.processes(), stranger.poll()) == ([], None)
    stranger.kill()
    stranger.wait()


@pytest.mark.slow
def test_cold_reads_from_the_disk_in_every_trial_and_warm_does_not(project):
    script = 'cat "$data_dir"/*/* > /dev/null; grep ^read_bytes /proc/$$/io'
    metrics = {"read": {"pattern": r"\d+"}}
    matrix = {"cache": ["cold", "warm"]}
    project.write(
        command(
            "read", script, params={"data": "imagenet"}, matrix=matrix, metrics=metrics, trials=2
        ),
        datasets={"imagenet": {"images": 8}},
    )
    cold, warm = project.summary()["results"]
    trials = json.loads(project.artifact(cold, "samples.json"))["trials"]
    assert min(trial["values"]["read"] for trial in trials) > 0.9 * cold["dataset"]["size"]
    assert warm["metrics"]["read"]["value"] == 0


@pytest.mark.slow
def test_data_that_cannot_be_made_cold_fails(project):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        project.variables["BENCHMARK_OPS_DATA_ROOT"] = in_memory
        project.write(
            command("b", "true", params={"data": "imagenet", "cache": "cold"}),
            datasets={"imagenet": {"images": 2}},
        )
        assert "100% of the data stays cached" in project.run(exit_status=1)["b"]["cause"]


@pytest.mark.slow
def test_fast_but_wrong_is_a_failure(project):
    def bounded(name, **metrics):
        return command(name, "echo 5", metrics=metrics)

    project.write(
        bounded("inside", x={"pattern": r"\d", "min": 5, "max": 5}),
        bounded("low", x={"pattern": r"\d", "min": 5.5}),
        bounded("slow", wall_time={"max": 1e-6}),
        bounded("misspelt", wal_time={"max": 9}),
    )
    inside, low, slow, misspelt = project.summary(exit_status=1)["results"]
    assert (inside["status"], low["cause"]) == ("ok", "metric 'x' is 5, below its minimum of 5.5")
    assert low["metrics"]["x"]["value"] == 5
    assert "above its maximum" in slow["cause"]
    assert "'wal_time' was not measured" in misspelt["cause"]


@pytest.mark.slow
def test_a_hook_passes_a_variable_and_printed_json_gives_metrics(project):
    project.write(
        command(
            "b",
            'echo "R {\\"n\\": $n, \\"ok\\": true}"; echo "R {}" >&2',
            before={"command": "echo x >> count; wc -l < count", "variable": "n"},
            json_output=["^R (.*)$"],
            trials=3,
        )
    )
    metrics = project.run()["b"]["metrics"]
    assert (metrics["n"]["value"], "ok" in metrics) == (pytest.approx(2), False)


@pytest.mark.slow
def test_printed_nan_fails_by_name_and_an_absent_monitor_is_noted(project):
    script = """echo '{"loss": NaN, "qps": 5, "p99": null}'"""
    project.write(
        command("nan", script, json_output=["{.*}"], trials=1),
        command("lenient", script, json_output=["{.*}"], trials=1, shell="sh"),
        command("watched", "sleep 0.1", monitors={"m": "no-such-program"}, trials=1),
    )
    results = project.run(exit_status=1)
    assert results["nan"]["cause"] == "metric 'loss': it is 'nan', which is not a finite number"
    assert (results["nan"]["metrics"]["qps"]["value"], results["lenient"]["status"]) == (5, "ok")
    assert results["watched"]["notes"] == ["the monitor m failed before the trial ended"]
