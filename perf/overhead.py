"""What the tool adds to a trial."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from perf import TOOL, Figure, quietly, seconds

SUITE = """
name: overhead
environments:
  torch: {framework: pytorch, packages: [torch==2.13.0], python_version: "3.11"}
benchmarks:
  - name: command
    command: "echo Speed: 1"
    metrics: {speed: {pattern: 'Speed: (\\d+)'}}
  - name: model
    model: resnet50
    environment: torch
    params: {batch_size: 2, shape: 3x32x32}
    budget: 1s
"""


def figures(scratch: Path) -> Iterator[Figure]:
    suite = scratch / "suite.yaml"
    suite.write_text(SUITE)

    def run(name: str, trials: int, *more: str) -> str:
        options = ["--only", name, "--set", f"trials={trials}", "--no-profile", "--json", *more]
        return quietly(TOOL, "run", suite, "--store", scratch, *options)

    command = ["/bin/sh", "-c", "echo Speed: 1"]
    bare = seconds(lambda: subprocess.run(command, capture_output=True, check=True), 200)
    one = seconds(lambda: run("command", 1))
    each = (seconds(lambda: run("command", 501), 3) - one) / 500
    yield Figure(
        "added to a command trial",
        f"{(each - bare) * 1000:.1f} ms",
        f"{each * 1000:.1f} ms against {bare * 1000:.1f} ms for subprocess.run",
        "30 ms",
    )
    through_dag = seconds(lambda: run("command", 1, "--airflow"), 1)
    yield Figure("a whole run of one trial", f"{one:.2f} s", f"{through_dag:.1f} s with --airflow")

    [result] = json.loads(run("model", 20))["results"]
    trials = json.loads((scratch / result["artifacts"] / "samples.json").read_text())["trials"]
    own = sum(trial["build_time"] + sum(trial["step_times"]) for trial in trials) / 20
    each = result["seconds"] / 20
    yield Figure(
        "added to a PyTorch trial",
        f"{(each - own) * 1000:.0f} ms",
        f"{each * 1000:.0f} ms against {own * 1000:.0f} ms in building and stepping the model",
        "100 ms",
    )
