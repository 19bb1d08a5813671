"""Each built-in network's throughput, as a ratio to the framework's own in a bare loop.

ONLY names the frameworks to try, and SECONDS_EACH is how long each pair of loops takes turns.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmark_ops.kinds.model.benchmark import ModelBenchmark
from benchmark_ops.runtime.machine.hardware import default_threads
from perf import Figure
from perf._runners import pool_with, runner_of

# The others' ResNets are v1, which strides earlier, so those are compared by FLOP/s.
V1_MACS = {"resnet50": 3.88 / 4.11, "resnet152": 11.33 / 11.56}
KERAS = {
    "resnet50": "ResNet50",
    "resnet152": "ResNet152",
    "vgg16": "VGG16",
    "inception3": "InceptionV3",
}
ENVIRONMENTS = {"pytorch": "zoos", "jax": "jax-keras"}
RIVALS = {
    "pytorch": {
        **{name: name for name in ("resnet18", "resnet50", "resnet152", "vgg16")},
        "inception3": "inception_v3",
        "inception4": "inception_v4",
        "roberta-base-mlm": "FacebookAI/roberta-base",
    },
    "tensorflow": KERAS,
    "jax": KERAS,
    "mxnet": {
        **{name: f"{name}_v1" for name in ("resnet18", "resnet50", "resnet152")},
        "vgg16": "vgg16",
        "inception3": "inceptionv3",
    },
}


def ratio(python: str, framework: str, model: str, path: str = "", **params: object) -> float:
    scratch = Path(tempfile.gettempdir())
    pool = pool_with(python, scratch, framework=framework)
    job = runner_of(ModelBenchmark(name="m", model=model), pool, **params).job(scratch)
    here = Path(__file__).parent
    variables = {"PYTHONPATH": f"{here.parent}:{path}", "OMP_NUM_THREADS": str(default_threads())}
    # Two models in one heap disturb each other's page faults, so the heap keeps what it has.
    variables |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
    variables["KERAS_BACKEND"] = framework
    rival = RIVALS[framework].get(model, model.removeprefix("hf:"))
    seconds = os.environ.get("SECONDS_EACH", "4")
    command = [python, here / "_bare_loops.py", json.dumps(job), framework, rival, seconds]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return float(done.stdout.split()[-1]) / (1 if framework == "pytorch" else V1_MACS.get(model, 1))


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import SHIMS, python_of

    for framework, rivals in RIVALS.items():
        if framework not in os.environ.get("ONLY", framework):
            continue
        python = python_of(ENVIRONMENTS.get(framework, framework))
        for model, rival in rivals.items():
            params = {"device": "cpu", "batch_size": 2, "compile": framework in ("mxnet", "jax")}
            train, infer = (
                ratio(python, framework, model, SHIMS, mode=mode, **params)
                for mode in ("train", "infer")
            )
            yield Figure(
                f"{framework} {model}",
                f"{train:.2f} training, {infer:.2f} inferring",
                f"of {rival}",
                "0.97",
            )
