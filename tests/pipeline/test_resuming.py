import os
import signal

import pytest

from benchmark_ops.errors import StepFailed, Unavailable
from benchmark_ops.pipeline import resolve
from benchmark_ops.pipeline.plan import plan
from benchmark_ops.pipeline.publish import publish
from benchmark_ops.pipeline.start import start
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.records import Options
from benchmark_ops.storage.store import open_store
from tests.project import command, wait_for

COUNTS = """SELECT (SELECT COUNT(*) FROM runs) AS runs, (SELECT COUNT(*) FROM results) AS results,
    (SELECT COUNT(*) FROM metrics WHERE name = 'wall_time') AS times"""


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.slow
def test_a_killed_run_leaves_no_process_and_resumes_at_the_next_case(project, how):
    project.write(
        command("first", "echo first >> ran"),
        command("second", "test -e hung || { setsid sleep 1000 & touch hung; sleep 1000; }"),
    )
    run = project.spawn("run", project.file, "--run-id", "r", "--label", "a=b")
    wait_for((project.folder / "hung").exists)
    os.killpg(run.pid, how)
    said = run.communicate()[1]
    assert "Traceback" not in said
    assert run.returncode == (-how if how == signal.SIGKILL else 128 + how)
    assert how == signal.SIGKILL or said.endswith(f"run {project.file} --run-id=r\n")
    wait_for(lambda: not project.processes())
    assert project.summary("--run-id", "r")["labels"] == {"a": "b"}
    assert project.lines("ran") == ["first"]
    assert project.query(COUNTS) == [{"runs": 1, "results": 2, "times": 2}]


@pytest.mark.slow
def test_two_processes_on_one_run_measure_each_case_once_and_never_together(project):
    script = "mkdir busy && echo $n >> ran && sleep 0.05 && rmdir busy"
    project.write(command("case", script, matrix={"n": list(range(10))}))
    runs = [project.spawn("run", project.file, "--run-id", "r") for _ in range(2)]
    errors = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], errors
    assert project.lines("ran") == list("0123456789")
    assert project.query(COUNTS) == [{"runs": 1, "results": 10, "times": 10}]


@pytest.mark.slow
def test_only_retry_failed_measures_a_failed_case_again(project):
    project.write(
        command("good", "echo good >> ran"), command("bad", "echo bad >> ran; test -e fixed")
    )
    project.run("--run-id", "r", exit_status=1)
    (project.folder / "fixed").touch()
    assert project.summary("--run-id", "r", exit_status=1)["revision"] == 1
    assert project.summary("--run-id", "r", "--retry-failed")["revision"] == 2
    assert project.lines("ran") == ["good", "bad", "bad"]
    assert project.query("SELECT benchmark, status, attempt FROM results ORDER BY 1") == [
        {"benchmark": "bad", "status": "ok", "attempt": 2},
        {"benchmark": "good", "status": "ok", "attempt": 1},
    ]


@pytest.mark.slow
def test_a_case_that_never_ran_is_lost_until_the_run_resumes(project):
    project.write(command("case", "true"))
    run = start(open_store(str(project.store)), project.file, Options(), "r")
    plan(run)
    publish(run.store, summarize(run))
    assert project.query("SELECT status FROM results") == [{"status": "lost"}]
    project.run("--run-id", "r")
    assert project.query("SELECT status FROM results") == [{"status": "ok"}]


@pytest.mark.slow
def test_a_build_that_runs_out_of_room_is_not_pinned_as_broken(project, monkeypatch):
    def no_room(*_):
        raise StepFailed("uv failed: No space left on device (os error 28)")

    project.write(command("case", "true"))
    monkeypatch.setattr(resolve, "pin_environment", no_room)
    run = start(open_store(str(project.store)), project.file, Options(), "r")
    with pytest.raises(Unavailable, match="No space"):
        resolve.resolve(run, "default")
    assert project.run("--run-id", "r")["case"]["status"] == "ok"


@pytest.mark.slow
def test_a_run_id_is_not_reused_for_something_else(project):
    project.write(command("case", "true", params={"n": 1}))
    project.run("--run-id", "r")
    again = ["run", project.file, "--run-id", "r"]
    assert "other options" in project.call(*again, "--set", "n=2", exit_status=2).stderr
    assert "has no run q" in project.call(*again[:-1], "q", "--retry-failed", exit_status=2).stderr
    project.write(command("case", "false"))
    assert "has changed since" in project.call(*again, exit_status=2).stderr


@pytest.mark.slow
def test_a_run_id_cannot_leave_the_store(project):
    project.write(command("case", "true"))
    for run_id in ("../../../out", "manual__2027-01-02T00:00:00+00:00"):
        assert project.summary("--run-id", run_id)["run_id"] == run_id
    assert sorted(path.name for path in project.root.iterdir()) == ["store", "suite"]
    assert len(list(project.store.glob("runs/demo/*"))) == 2
