"""Installs the services' programs once, and runs them on loopback."""

import contextlib
import shutil
import socket
import subprocess

import pytest
from uv import find_uv_bin

from benchmark_ops.disk.folders import locked
from benchmark_ops.disk.locations import cache_folder


def installed(name, install):
    folder = cache_folder() / "services" / name
    with locked(folder.with_suffix(".lock"), name):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            try:
                install(folder)
            except subprocess.CalledProcessError as error:
                pytest.skip(f"{name} could not be installed here: {error.stderr[-500:]}")
            (folder / "complete").touch()
    return folder


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, **options
    )


def from_conda_forge(folder, *packages):
    if not shutil.which("micromamba"):
        pytest.skip(f"micromamba is needed to install {', '.join(packages)}")
    call("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", *packages)


def pip_install(*arguments):
    call(find_uv_bin(), "pip", "install", "--compile-bytecode", *arguments)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(log, *command, **options):
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
