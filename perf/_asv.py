"""Runs the asv of the virtual environment that ASV names, with no network and no build."""

import json
import os
import shutil
import subprocess
from pathlib import Path


def set_up_asv(folder: Path, repository: Path, cases: str | Path, **settings: object) -> None:
    """`cases` is the source of its one module, or a folder. It makes its environment."""
    configuration = {
        "version": 1,
        "project": "library",
        "repo": str(repository),
        "branches": ["main"],
        "environment_type": "virtualenv",
        "build_command": [],
        "install_command": [],
        "uninstall_command": [],
    }
    (folder / "asv.conf.json").write_text(json.dumps(configuration | settings, indent=1))
    if isinstance(cases, Path):
        shutil.copytree(cases, folder / "benchmarks")
    else:
        (folder / "benchmarks").mkdir()
        (folder / "benchmarks/__init__.py").touch()
        (folder / "benchmarks/cases.py").write_text(cases)
    for arguments in (["machine", "--yes"], ["run", "--bench", "just-discover"]):
        done = call_asv(folder, *arguments)
        if done.returncode:
            raise RuntimeError(done.stdout[-3000:])


def call_asv(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    venv = Path(os.environ["ASV"]).resolve()
    [packages] = venv.glob("lib/python*/site-packages")
    variables = os.environ | {
        "HOME": str(folder),  # for .asv-machine.json, and virtualenv's cache
        "XDG_CACHE_HOME": str(folder / "cache"),
        "XDG_DATA_HOME": str(folder / "data"),
        "PATH": f"{venv / 'bin'}:{os.environ['PATH']}",
        "ASV_PYTHONPATH": str(packages),
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    }
    return subprocess.run(
        [venv / "bin/asv", *arguments],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
