"""The Dockerfile's step that refuses a nightly framework without a BUILD_ID."""

import os
import re
import subprocess
from pathlib import Path

import pytest

DOCKER = Path(__file__).parents[2] / "docker"


@pytest.mark.parametrize(
    ("requirements", "build_id", "status"),
    [
        ("torch>=2.0.dev0", "", 1),
        ("tf-nightly[and-cuda]", "", 1),
        ("tf-nightly[and-cuda]", "monday", 0),
        ("tf-nightly==2.19.0.dev20241001", "", 0),
        *(((DOCKER / f"{name}.txt").read_text(), "", 0) for name in ("pytorch", "tensorflow")),
    ],
)
def test_a_nightly_needs_a_build_id(tmp_path, requirements, build_id, status):
    (tmp_path / "mine.txt").write_text(requirements)
    [step] = re.findall(
        r'(?s)if \[ -z "\$BUILD_ID" \].*? fi\n', (DOCKER / "Dockerfile").read_text()
    )
    script = step.replace("/build/docker", str(tmp_path))
    variables = os.environ | {"FRAMEWORK": "mine", "BUILD_ID": build_id}
    assert subprocess.run(["sh", "-c", script], env=variables, check=False).returncode == status
