import sys
import zipfile
from pathlib import Path

import pytest

from tests.project import command

PRINT = command(
    "print",
    "python -c 'import tiny; print(tiny.VALUE)'",
    environment="built",
    metrics={"value": {"pattern": r"\d+"}},
)


def make_wheel(folder, name, version, value=0):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"VALUE = {value}")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def wheels(project):
    """A package folder that stands in for an index."""
    folder = project.root / "wheels"
    for name in ("numpy", "pillow", "tiny"):
        make_wheel(folder, name, "1.0", 1)
    (project.folder / "uv.toml").write_text("no-index = true")
    project.variables |= {
        "UV_FIND_LINKS": str(folder),
        "BENCHMARK_OPS_CACHE": str(project.root / "cache"),
    }
    project.write(PRINT, environments={"built": {"packages": ["tiny"]}})
    return folder


def built(project):
    return list((project.root / "cache/environments").glob("[!.]*"))


@pytest.mark.slow
def test_a_new_build_is_picked_up_and_an_old_one_is_reused(project, wheels):
    assert project.run()["print"]["metrics"]["value"]["value"] == 1
    assert "installing" not in project.call("run", project.file).stderr
    make_wheel(wheels, "tiny", "2.0", 2)
    result = project.run()["print"]
    assert (result["metrics"]["value"]["value"], result["provenance"]["packages"]["tiny"]) == (
        2,
        "2.0",
    )
    assert len(built(project)) == 2


@pytest.mark.slow
def test_a_wheel_rebuilt_under_the_same_version_is_picked_up(project, wheels):
    project.write(
        PRINT, environments={"built": {"packages": ["../wheels/tiny-1.0-py3-none-any.whl"]}}
    )
    project.run()
    make_wheel(wheels, "tiny", "1.0", 333)
    assert project.run()["print"]["metrics"]["value"]["value"] == 333


@pytest.mark.slow
def test_a_retry_keeps_the_runs_pin(project, wheels):
    gated = PRINT | {"command": f"test -e open && {PRINT['command']}"}
    project.write(gated, environments={"built": {"packages": ["tiny"]}})
    project.run("--run-id", "r", exit_status=1)
    make_wheel(wheels, "tiny", "2.0", 2)
    (project.folder / "open").touch()
    assert project.run("--run-id", "r", "--retry-failed")["print"]["metrics"]["value"]["value"] == 1


@pytest.mark.slow
def test_runs_that_build_at_once_share_one_environment(project, wheels):
    runs = [project.spawn("run", project.file) for _ in range(3)]
    errors = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], errors
    assert sum("installing" in text for text in errors) == len(built(project)) == 1


@pytest.mark.slow
def test_a_broken_environment_fails_only_its_cases_until_it_is_retried(project, wheels):
    project.write(
        command("a", "true", environment="absent"),
        command("b", "true", environment="nowhere"),
        command("c", "true", environment="image"),
        {"name": "d", "model": "resnet50", "environment": "bare"},
        command("e", "true"),
        environments={
            "absent": {"packages": ["later"]},
            "nowhere": {"python": "/no/such/python"},
            "image": {"image": "example.org/x"},
            "bare": {"framework": "pytorch", "packages": []},
        },
    )
    causes = [result["cause"] for result in project.run("--run-id", "r", exit_status=1).values()]
    for cause, part in zip(
        causes, ["later", "no interpreter", "only an `image`", "'torch'"], strict=False
    ):
        assert part in cause
    assert causes[-1] is None
    make_wheel(wheels, "later", "1.0")
    assert project.run("--run-id", "r", "--retry-failed", exit_status=1)["a"]["status"] == "ok"


@pytest.mark.slow
def test_an_environment_for_another_platform_is_skipped(project):
    elsewhere = {"packages": ["absent"], "when": "sys_platform == 'plan9'"}
    project.write(command("b", "true", environment="e"), environments={"e": elsewhere})
    assert project.run()["b"]["status"] == "skipped"


@pytest.mark.slow
def test_python_in_a_command_is_the_supplied_interpreter(project):
    (project.folder / "bin").mkdir()
    (project.folder / "bin/mine").symlink_to(Path(sys.executable).resolve())
    script = "python -c 'import sys; print(sys.executable)' > seen; echo $SETTING >> seen"
    project.write(
        command("which", script, environment="mine"),
        environments={"mine": {"python": "bin/mine", "env": {"SETTING": 2}}},
    )
    assert project.run()["which"]["provenance"]["variables"]["SETTING"] == "2"
    assert project.lines("seen") == [str(project.folder / "bin/mine"), "2"]
