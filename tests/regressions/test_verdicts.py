"""Nights of a command whose speed the test decides, through the real command."""

import json
import os

import pytest

from tests.history import backfill
from tests.project import command, supplied

SPEED = {"speed": {"pattern": r"speed (\S+)", "better": "higher"}}
# A blip is used up by the one trial that reads it. `level` stands for the machine, so it is
# outside the suite's folder, where a change would be an edit to the benchmark.
SCRIPT = """
level=$(cat blip 2>/dev/null || cat ../level); rm -f blip; echo >> trials
echo speed $((level * ${FACTOR:-100} / 100))
"""


def write(project, names=("a",), env=None, **more):
    project.write(
        *(command(name, SCRIPT, metrics=SPEED, owner="ana", **more) for name in names),
        environments={"default": {"env": env or {}}},
    )


def begin(project, **options):
    (project.root / "level").write_text("1000")
    write(project, **options)
    project.summary("--run-id", "good")
    backfill(project, "speed", noise=0)  # exact, so that other tests' load excuses nothing


def night(project, level=None, exit_status=0):
    if level:
        (project.root / "level").write_text(str(level))
    return project.summary(exit_status=exit_status)


def verdicts(summary):
    return [change["verdict"] for change in summary["changes"]]


@pytest.mark.slow
def test_a_step_is_told_on_its_first_night_and_once_and_stays_open_until_it_recovers(
    project, inbox
):
    begin(project)
    good = night(project)
    bad = night(project, 900, exit_status=3)
    [change] = bad["changes"]
    assert (change["verdict"], change["metric"], change["evidence"]) == (
        "regression",
        "speed",
        "history",
    )
    assert change["ratio"] == pytest.approx(0.9, abs=0.01)
    assert (change["last_good_run"], change["first_bad_run"]) == (good["run_id"], bad["run_id"])
    assert "no pin covers the cause" in change["explanation"]
    project.summary("--run-id", bad["run_id"], exit_status=3)
    [message] = inbox.messages
    assert (message["title"], message["message"][:7]) == ("demo: 1 regression", "For ana")
    after = night(project)
    assert (after["changes"], after["open_changes"]) == ([], [change])
    back = night(project, 1000)
    assert (verdicts(back), back["open_changes"], len(inbox.messages)) == (["recovered"], [], 2)
    assert project.query("SELECT verdict FROM changes ORDER BY started") == [
        {"verdict": "regression"},
        {"verdict": "recovered"},
    ]


@pytest.mark.slow
def test_a_blip_is_dismissed_by_a_few_more_trials(project):
    begin(project)
    (project.folder / "blip").write_text("700")
    blip = night(project)
    assert (blip["changes"], blip["dismissed"], len(project.lines("trials"))) == ([], 1, 1 + 1 + 4)


@pytest.mark.slow
def test_accepting_starts_a_new_baseline_and_a_failed_send_goes_with_the_next_run(project, inbox):
    begin(project, names=["<!channel>"])
    inbox.is_up = False
    night(project, 900, exit_status=3)
    inbox.is_up = True
    assert "has no open change" in project.call("accept", "demo", "other", exit_status=2).stderr
    assert "accepted" in project.call("accept", project.file, "--reason", "worth it").stdout
    assert night(project)["open_changes"] == []
    [message] = inbox.messages
    assert "regression" in message["title"]
    assert "<" not in message["message"]
    assert verdicts(night(project, 1000)) == ["improvement"]
    files = filter(lambda path: path.is_file(), project.store.rglob("*"))
    assert not any(b"hush-hook" in file.read_bytes() + bytes(file) for file in files)


@pytest.mark.slow
def test_other_pins_are_paired_with_the_reference_build_and_share_one_finding(project):
    begin(project, names=["a", "b"])
    write(project, names=["a", "b"], env={"FACTOR": "80"})
    first, second = night(project, exit_status=3)["changes"]
    assert (first["evidence"], first["ratio"]) == ("interleaved", pytest.approx(0.8))
    assert first["differences"] == [
        {"kind": "variable", "name": "FACTOR", "before": None, "after": "80"}
    ]
    assert first["finding"] == second["finding"]


@pytest.mark.slow
def test_an_edit_is_paired_on_the_second_night_on_a_machine_that_has_changed_too(project):
    def night_with(factor, level, exit_status):
        (project.folder / "bench.sh").write_text(f"echo speed $(($(cat ../level) * {factor}))")
        return night(project, level, exit_status)

    project.write({"name": "a", "command": "sh bench.sh", "metrics": SPEED})
    assert night_with(100, 10, 0)["judged_series"] == 0
    summary = night_with(95, 12, 3)
    [change] = summary["changes"]
    assert (change["evidence"], change["ratio"]) == ("interleaved", pytest.approx(0.95))
    assert (change["differences"][0]["name"], summary["judged_series"]) == ("bench.sh", 1)
    rows = project.query("trend", "--metric", "speed")
    assert [(row["value"], row["software"]) for row in rows] == [(1000, 1000), (1140, 950)]


@pytest.mark.slow
def test_the_reference_is_read_in_its_own_unit(project):
    def night_with(number, unit, exit_status):
        metrics = {"latency": {"pattern": r"took (\S+)", "unit": unit}}
        project.write(command("a", f"echo took {number}", metrics=metrics))
        return night(project, exit_status=exit_status)

    night_with(2500, "us", 0)
    [change] = night_with(2.75, "ms", 3)["changes"]
    assert (change["before"], change["ratio"]) == pytest.approx((2.5, 1.1))


@pytest.mark.slow
def test_each_paired_trial_of_a_command_has_a_layout_of_its_own(project):
    script = f"env | wc -c >> {project.root}/sizes; echo speed $FACTOR"
    for factor, exit_status in (("100", 0), ("80", 3)):
        environments = {"default": {"env": {"FACTOR": factor}}}
        project.write(command("a", script, metrics=SPEED), environments=environments)
        night(project, exit_status=exit_status)
    assert len(set(project.lines("../sizes"))) > 8


@pytest.mark.slow
def test_another_node_is_the_machine(project):
    begin(project)
    project.variables["BENCHMARK_OPS_NODE"] = "slow"
    assert verdicts(night(project, 800)) == ["machine"]


@pytest.mark.slow
def test_a_regression_that_lands_with_fewer_cores_is_told_and_so_is_the_new_series(project):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores")
    begin(project)
    write(project, env={"FACTOR": "80"})
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    process = project.spawn("run", project.file, "--json", before=one_core)
    summary = json.loads(process.communicate(timeout=600)[0])
    assert (process.returncode, verdicts(summary)) == (3, ["regression", "new_series"])


@pytest.mark.slow
def test_new_failures_and_missing_cases_are_told_once(project):
    begin(project, names=["a", "b", "c"])
    assert project.summary("--only", "a")["changes"] == []
    project.write(command("a", "exit 7"), command("b", SCRIPT, metrics=SPEED))
    changes = night(project, exit_status=1)["changes"]
    assert [(change["benchmark"], change["verdict"]) for change in changes] == [
        ("a", "new_failure"),
        ("c", "missing"),
    ]
    assert night(project, exit_status=1)["changes"] == []


@pytest.mark.slow
def test_a_quarantine_silences_a_benchmark_until_it_expires(project):
    begin(project)
    quarantine = {"owner": "ana", "reason": "flaky", "until": "2999-01-01"}
    write(project, quarantine=quarantine)
    assert night(project, 800)["changes"] == []
    assert night(project, "(")["results"][0]["status"] == "failed"
    write(project, quarantine=quarantine | {"until": "2020-01-01"})
    assert verdicts(night(project, 800, exit_status=3)) == ["regression"]


@pytest.mark.slow
def test_a_suspect_beyond_the_budget_is_not_told_and_damage_does_not_stop_publishing(project):
    begin(project)
    project.write(command("a", SCRIPT, metrics=SPEED), confirm_budget=0)
    summary = night(project, 800)
    assert summary["changes"] == []
    assert "the budget" in summary["unsettled"][0]
    (project.store / "decisions/demo").mkdir(parents=True)
    (project.store / "decisions/demo/cut.json").write_text("{")
    assert "`detect` did not finish" in project.call("run", project.file, exit_status=1).stderr
    assert len(list(project.store.glob("tables/runs/demo/*"))) == 22


@pytest.mark.slow
@pytest.mark.exhaustive
def test_onednn_turned_off_is_found_and_the_setting_and_the_kernel_are_named(project):
    (project.folder / "net.py").write_text(
        "import os, torch\n"
        "def convolution():\n"
        "    torch.backends.mkldnn.enabled = os.environ['ONEDNN'] == '1'\n"
        "    x, w = torch.rand(8, 64, 32, 32), torch.rand(64, 1, 3, 3)\n"
        "    return lambda: torch.conv2d(x, w, groups=64)"
    )
    benchmark = {"name": "conv", "python": "net.convolution", "environment": "pytorch"}

    def run(onednn, exit_status):
        environment = supplied("pytorch")["pytorch"] | {
            "env": {"ONEDNN": onednn, "OMP_NUM_THREADS": "1"}
        }
        project.write(
            benchmark | {"trials": 2, "budget": 10}, environments={"pytorch": environment}
        )
        return project.summary(exit_status=exit_status)

    run("1", 0)
    [change] = run("0", 3)["changes"]
    assert (change["evidence"], change["differences"][0]["name"]) == ("interleaved", "ONEDNN")
    assert "aten::mkldnn_convolution" in [kernel["name"] for kernel in change["kernels"]]
    assert change["culprit"] == "ONEDNN"


@pytest.mark.slow
def test_a_worse_build_is_a_regression_of_its_own_size_whatever_the_machine_does(project):
    begin(project)
    write(project, env={"FACTOR": "80"})
    [change] = night(project, 1500, exit_status=3)["changes"]
    assert (change["after"] / change["before"], change["level"]) == pytest.approx((0.8, 1200))
    assert "the machine has moved by +50%" in change["explanation"]
    assert change in night(project, 2000)["open_changes"]


@pytest.mark.slow
def test_a_night_that_is_retried_late_does_not_tell_a_step_again(project):
    begin(project)
    (project.root / "level").write_text("(")
    project.summary("--run-id", "late", exit_status=1)
    assert verdicts(night(project, 800, exit_status=3)) == ["regression"]
    assert project.summary("--run-id", "late", "--retry-failed")["changes"] == []
