"""Real ranks, started by Open MPI on this machine."""

import contextlib
import json
import os

import psutil
import pytest

from tests.kinds.test_models import FRAMEWORKS, model
from tests.project import command, supplied, wait_for
from tests.services.programs import from_conda_forge, installed

pytestmark = pytest.mark.slow

TWO = {"machines": ["localhost", "localhost"]}


@pytest.fixture(autouse=True)
def mpirun(project):
    programs = installed("openmpi", lambda folder: from_conda_forge(folder, "openmpi")) / "bin"
    project.variables["PATH"] = f"{os.environ['PATH']}:{programs}"


@pytest.mark.parametrize(
    "framework",
    [
        pytest.param(name, marks=[pytest.mark.exhaustive] * (name != "pytorch"))
        for name in FRAMEWORKS
    ],
)
def test_ranks_train_together_and_the_job_is_reported_once(project, framework):
    """The ranks have their own seeds and data, and the case fails unless their weights agree."""
    project.write(
        model("net", "resnet18", framework, {"hosts": [1, 2]}, threads=1, data="imagenet-64px"),
        environments={framework: supplied(framework)[framework] | TWO},
        datasets={"imagenet": {"images": 16}},
    )
    one, two = (result["metrics"] for result in project.summary("--no-profile")["results"])
    assert two["throughput"]["value"] == pytest.approx(2 * 2 / two["step_time"]["value"])
    assert two["scaling_efficiency"]["value"] == pytest.approx(
        two["throughput"]["value"] / 2 / one["throughput"]["value"]
    )
    assert "scaling_efficiency" not in one
    assert project.processes() == []


def sabotaged(project, script):
    (project.folder / "sitecustomize.py").write_text(
        f"import os\nif 'RANK' in os.environ:\n    import torch\n    {script}"
    )
    environment = supplied("pytorch")["pytorch"] | {"env": {"PYTHONPATH": str(project.folder)}}
    project.write(
        model("net", "conv2d", "e", processes_per_host=2), environments={"e": environment}
    )
    return project.run(exit_status=1)["net"]["cause"]


def test_ranks_that_do_not_share_gradients_are_caught(project):
    assert "weights differ" in sabotaged(
        project, "torch.nn.parallel.DistributedDataParallel = lambda network, **_: network"
    )


def test_a_rank_that_fails_ends_the_case_with_its_own_error(project):
    script = "if os.environ['RANK'] == '1': torch.Tensor.backward = lambda _: 1 / 0"
    assert sabotaged(project, script) == "rank 1: ZeroDivisionError: division by zero"
    assert project.processes() == []


def test_a_killed_rank_is_named(project):
    project.write(
        model("net", "conv2d", "pytorch", processes_per_host=2) | {"steps": 10**7},
        environments=supplied("pytorch"),
    )
    run = project.spawn("run", project.file, "--json")

    def second_rank():
        for process in project.processes():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("RANK") == "1" and len(process.net_connections()) > 2:
                    return process

    wait_for(second_rank).kill()
    assert json.loads(run.communicate(timeout=30)[0])["results"][0]["cause"].startswith(
        "rank 1 died"
    )
    assert project.processes() == []


def test_a_users_command_runs_on_each_rank_with_the_mounts_spread(project):
    project.variables["BENCHMARK_OPS_DATA_ROOT"] = str(project.root / "data")
    for mount in "ab":
        (project.folder / mount).symlink_to(project.root / "data")
    script = (
        'echo $RANK $LOCAL_RANK $WORLD_SIZE $(basename "$(dirname "$data_dir")") "$text" >> ranks'
    )
    params = {"processes_per_host": 2, "data": "imagenet", "text": "$(x)", "cache": "warm"}
    project.write(
        command("mpi", script, params=params, matrix={"hosts": [2, 3]}),
        environments={"default": TWO},
        datasets={"imagenet": {"images": 2, "mounts": ["a", "b"]}},
    )
    assert [result["status"] for result in project.summary()["results"]] == ["ok", "skipped"]
    assert sorted(project.lines("ranks")) == [
        "0 0 4 a $(x)",
        "1 1 4 b $(x)",
        "2 0 4 a $(x)",
        "3 1 4 b $(x)",
    ]


def test_ranks_that_only_infer_and_a_commands_rank_that_fails(project):
    script = "set -u; test $RANK = 0 || { echo disk on fire >&2; exit 3; }"
    project.write(
        model("infer", "conv2d", "pytorch", processes_per_host=2, mode="infer"),
        command("fire", script, matrix={"processes_per_host": [1, 2]}),
        environments=supplied("pytorch"),
    )
    causes = [result["cause"] for result in project.summary(exit_status=1)["results"]]
    assert causes == [None, None, "exit status 3: disk on fire"]


@pytest.mark.parametrize(
    ("script", "status"), [("yes | head -1", 0), ("test $RANK = 0 | cat; :", 1)]
)
def test_each_rank_keeps_the_shells_rules(project, script, status):
    project.write(command("b", script, params={"processes_per_host": 2}))
    assert project.run(exit_status=status)["b"]["status"] == ("failed" if status else "ok")
