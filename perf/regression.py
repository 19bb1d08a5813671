"""Real nights of a small suite, and then one with oneDNN turned off in TensorFlow's environment.

With PAGE set, its report is written there.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from perf import TOOL, Figure, quietly

# Before the change. A page needs enough of them to show a trend.
NIGHTS = 10 if os.environ.get("PAGE") else 3


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import supplied

    environments, file = supplied("tensorflow"), scratch / "suite.yaml"
    shared = {"environment": "tensorflow", "owner": "vision-team", "trials": 4, "budget": 4}
    benchmarks = [
        {"name": "conv2d", "model": "conv2d", "params": {"batch_size": 4}, **shared},
        {
            "name": "resnet18",
            "model": "resnet18",
            "params": {"batch_size": 2, "mode": "infer"},
            **shared,
        },
    ]
    summaries = []
    for night in range(NIGHTS + 1):
        environments["tensorflow"]["env"] = {"TF_ENABLE_ONEDNN_OPTS": int(night < NIGHTS)}
        file.write_text(
            json.dumps({"name": "vision", "environments": environments, "benchmarks": benchmarks})
        )
        flags = ["--json", "--store", scratch / "store", *["--no-profile"] * (night < NIGHTS - 1)]
        summaries.append(json.loads(quietly(TOOL, "run", file, *flags, check=False)))
    alerts = sum(len(summary["changes"]) for summary in summaries[:-1])
    yield Figure("alerts before the change", f"{alerts}", f"in {NIGHTS} runs", "0")
    for it in summaries[-1]["changes"]:
        causes = [each["name"] for each in (*it["differences"], *it["kernels"][:2])]
        size = f"{it['ratio'] - 1:+.1%} ({it['low'] - 1:+.1%} to {it['high'] - 1:+.1%})"
        yield Figure(
            f"{it['benchmark']} {it['metric']}",
            f"{it['verdict']} {size}",
            f"{it['evidence']}: {causes}",
        )
    spent = f"{summaries[-1]['confirm_seconds']:.0f} s"
    yield Figure("confirming", spent, f"{len(summaries[-1]['unsettled'])} suspects unsettled")
    if page := os.environ.get("PAGE"):
        quietly(TOOL, "report", "--store", scratch / "store", "--output", page)
