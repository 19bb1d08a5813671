"""Empty `tf.test.Benchmark` methods, beside the PerfZero whose checkout PERFZERO names."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from perf import TOOL, Figure

METHODS, TRIALS = 4, 6
CLASS = "import tensorflow as tf\nclass B(tf.test.Benchmark):\n def __init__(self, **_): pass\n"
METHOD = " def benchmark_{}(self): self.report_benchmark(iters=1, wall_time=0.001)\n"
# PerfZero passes an option that current protobuf has dropped, and imports Google's clients.
SHIM = """
import sys, types
from google.protobuf import json_format
sys.modules["google.auth"] = sys.modules["google.cloud"] = types.SimpleNamespace(bigquery=None)
original = json_format.MessageToDict
json_format.MessageToDict = lambda *a, including_default_value_fields=0, **k: original(*a, **k)
"""


def figures(scratch: Path) -> Iterator[Figure]:
    from benchmark_ops.runtime.environments import interpreter, pin_environment
    from benchmark_ops.schema.environment import Environment
    from tests.project import ENVIRONMENTS

    packages = [*ENVIRONMENTS["tensorflow"]["packages"], "psutil", "requests", "six"]
    environment = Environment(packages=packages)
    python = interpreter(pin_environment("tf", environment, scratch), environment, scratch)
    (scratch / "empty.py").write_text(CLASS + "".join(map(METHOD.format, range(METHODS))))
    ours = _times([TOOL, "perfzero", "--python", python, "--store", scratch / "store"], scratch)
    baselines = ["set PERFZERO to a checkout of tensorflow/benchmarks"] * 2
    if source := os.environ.get("PERFZERO"):
        copy = Path(shutil.copytree(Path(source, "perfzero"), scratch / "perfzero"))
        script = copy / "lib/benchmark.py"
        script.write_text(script.read_text().replace("import argparse", f"import argparse{SHIM}"))
        theirs = _times([python, script], scratch)
        baselines = [f"PerfZero takes {seconds:.2f} s" for seconds in theirs]
    yield Figure("each further trial", f"{ours[0]:.3f} s", baselines[0], "0.28 s")
    yield Figure(f"{METHODS} methods × {TRIALS} trials, whole", f"{ours[1]:.1f} s", baselines[1])


def _times(program: list[object], scratch: Path) -> tuple[float, float]:
    # With no URL, PerfZero fetches no key.
    flags = ["--gcloud_key_file_url=", "--benchmark_methods=empty.B.filter:benchmark_"]
    flags += [f"--python_path={scratch}", f"--workspace={scratch / 'workspace'}"]
    times = []
    for trials in (1, 1, TRIALS):  # the first fills the page cache
        started = time.perf_counter()
        command = [*map(str, program), *flags, f"--benchmark_num_trials={trials}"]
        subprocess.run(command, cwd=scratch, capture_output=True, check=True, timeout=300)
        times.append(time.perf_counter() - started)
    return (times[2] - times[1]) / (METHODS * (TRIALS - 1)), times[2]
