"""What can be checked of the images without a container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.project import REPOSITORY, command

DOCKER = REPOSITORY / "docker"
BARE = {"PATH": "/usr/bin:/bin"}

needs_micromamba = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("micromamba"),
    reason="the install script needs Linux and micromamba",
)


def call(*arguments, exit_status=0, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == exit_status, done.stdout + done.stderr
    return done


def install_and_move(script, kind, root, *more):
    cache = Path(os.environ["BENCHMARK_OPS_CACHE"]) / "images" / kind
    caches = {"CONDA_PKGS_DIRS": str(cache / "conda"), "UV_CACHE_DIR": str(cache / "wheels")}
    call(script, kind, root / "built", *more, env=os.environ | caches)
    return (root / "built").rename(root / "moved elsewhere")


def test_hadolint_passes():
    call(Path(sys.executable).with_name("hadolint"), DOCKER / "Dockerfile")


def resolve(file):
    python = re.search(r"^# conda:.*\bpython=(\S+)", file.read_text(), re.MULTILINE)[1]
    target = ["--python-version", python, "--python-platform", "x86_64-manylinux_2_36"]
    arguments = ["pip", "compile", file, "-", *target, "--only-binary", ":all:", "--no-annotate"]
    return file.stem, call(find_uv_bin(), *arguments, input="numpy\npillow").stdout


@pytest.mark.slow
def test_requirements_resolve_to_the_documented_cuda():
    with ThreadPoolExecutor() as pool:  # the time goes on waiting for the index
        locks = dict(pool.map(resolve, DOCKER.glob("*.txt")))
    assert "nvidia" not in locks["base"]
    assert "nvidia-cuda-runtime==13.2." in locks["pytorch"]
    assert "nvidia-cuda-runtime-cu12==12.9." in locks["tensorflow"]
    assert "jax-cuda13-plugin==" in locks["jax"]
    assert "mxnet-cu117==" in locks["mxnet"]


@pytest.mark.slow
@needs_micromamba
@pytest.mark.exhaustive
def test_the_tool_and_an_environment_work_after_being_moved(tmp_path, project):
    # Only what .dockerignore lets through, as in a build.
    context = tmp_path / "context"
    context.mkdir()
    for name in re.findall(r"^!(.+)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE):
        call("cp", "-a", REPOSITORY / name, context)
    script = context / "docker/install.sh"
    tool = install_and_move(script, "tool", tmp_path / "tool")
    environment = install_and_move(script, "environment", tmp_path / "env", DOCKER / "base.txt")
    shutil.rmtree(context)
    python = environment / "bin/python"

    imports = call(python, "-B", "-v", "-c", "import numpy, PIL.Image, ssl", env=BARE).stderr
    loaded = re.findall(r"^# code object from '?(.+?)'?$", imports, re.MULTILINE)
    assert loaded
    assert all(file.startswith(str(environment)) and file.endswith(".pyc") for file in loaded)
    # One script that conda installed, and one from a wheel.
    assert str(environment) in call(environment / "bin/pip", "--version", env=BARE).stdout
    call(environment / "bin/numpy-config", "--version", env=BARE)

    installed = set(call(tool / "bin/python", "-I", "-m", "pip", "freeze").stdout.splitlines())
    pins = set(re.findall(r"^\S+", (REPOSITORY / "constraints.txt").read_text(), re.MULTILINE))
    assert any(line.startswith("duckdb==") for line in installed & pins)
    assert not any(line.startswith("apache-airflow") for line in installed)

    # A base image's PYTHONPATH is for the benchmarks, and must not reach the tool.
    (tmp_path / "typer.py").write_text("raise SystemExit('the wrong typer')")
    link = tmp_path / "benchmark-ops"
    link.symlink_to(tool / "bin/benchmark-ops")
    where = "python -c 'import sys, PIL; print(sys.prefix)' > prefix"
    project.write(
        command("where", where, environment="image"),
        environments={"image": {"python": str(python)}},
    )
    image = BARE | {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    summary = call(link, "run", project.file, "--json", env=image | project.variables, cwd=tmp_path)
    assert len(json.loads(summary.stdout)["results"]) == 1
    assert project.lines("prefix") == [str(environment)]
    shutil.rmtree(tool)
    shutil.rmtree(environment)


@needs_micromamba
def test_install_explains_what_it_refuses(tmp_path):
    def refusal(folder, requirements):
        script = DOCKER / "install.sh"
        return call(script, "environment", folder, requirements, exit_status=1).stderr

    file = tmp_path / "mine.txt"
    assert "no requirements file" in refusal(tmp_path / "new", file)
    file.write_text("numpy\n")
    assert "# conda: python=" in refusal(tmp_path / "new", file)
    assert "already exists" in refusal(tmp_path, DOCKER / "base.txt")
