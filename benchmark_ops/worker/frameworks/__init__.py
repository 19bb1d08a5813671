"""Everything specific to one framework is in its folder here, behind this interface.

A folder's `__init__` is a `Framework`, and imports nothing heavy: the supervisor reads it too.
"""

from __future__ import annotations

import importlib
import os
import pkgutil
from collections.abc import Iterator
from typing import Any, Callable, Protocol, cast

from benchmark_ops.worker.models.graph import Graph, Problem

LEARNING_RATE, MOMENTUM = 1e-4, 0.9
# ImageNet's usual preparation: evaluation takes this much of the shorter side, from the middle.
CROP, MEAN, DEVIATION = 0.875, (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class Unsupported(Exception):
    """The framework cannot do this here, so the case is skipped. Nothing is silently changed."""


class Workload(Protocol):
    """A model with its data, ready to take steps. A folder's `workload.build(job)` makes one."""

    settings: dict[str, Any]  # whatever changes its speed, as really in force

    def random_batches(self) -> Iterator[Any]:
        """One batch of inputs and labels, again and again."""

    def data_batches(self, size: int, once: bool) -> Iterator[Any]:
        """This rank's share of the job's data without end, or with `once` all of it, in order."""

    def step(self, x: Any, labels: Any) -> float | None:
        """Takes one step and waits for the device. Returns the loss, when training."""

    def count_right(self, x: Any, labels: Any) -> int: ...

    def facts(self, take_step: Callable[[], object]) -> dict[str, float | None]:
        """After the timing: `peak_gpu_memory`, a zoo model's `flops`, a rank's `weights_sum`."""


class Framework(Protocol):
    DISTRIBUTIONS: str  # a pattern for the names of the packages that provide it
    MODULE: str
    LAYOUT: Any  # the data layout that its input pipeline reads
    ZOOS: dict[str, str]  # each prefix of a model's name, and the module that it needs

    def variables(self, params: dict[str, Any]) -> dict[str, str]:
        """What it reads while it is imported. Cases that differ in these get separate parents."""

    def preload(self) -> None:
        """Imports what is safe to fork: nothing that touches a GPU or starts thread pools."""

    def build(self) -> str:
        """The commit or version that it was built from."""

    def wait(self) -> None:
        """Until the work that was queued on any device is done."""

    def trace(self, take_steps: Callable[[], object], path: str) -> list[str]:
        """Writes a Chrome trace of the steps. Returns the event categories that are kernels."""


FRAMEWORKS = {
    folder.name: cast(Framework, importlib.import_module(f"{__name__}.{folder.name}"))
    for folder in pkgutil.iter_modules(__path__)
    if folder.ispkg
}


def thread_count() -> int:
    """The supervisor sets this for every framework's parent."""
    return int(os.environ["OMP_NUM_THREADS"].split(",")[0])


def published_weights(file: str, graph: Graph) -> dict[str, Any]:
    import numpy as np

    shapes = dict(graph.weights)
    for node in graph.nodes:
        if node.kind == "batch_norm":
            shapes.update(
                {f"{node.name}.running_{part}": node.shape[:1] for part in ("mean", "var")}
            )
    with np.load(file) as arrays:
        weights = {name: arrays[name] for name in shapes if name in arrays}
    for name, shape in shapes.items():
        if name not in weights or weights[name].shape != shape:
            raise ValueError(f"the weights are for another network: they have no {name} of {shape}")
    return weights


def refuse(condition: object, reason: str) -> None:
    if condition:
        raise Unsupported(reason)


def check_params(params: dict[str, Any], problem: Problem) -> None:
    """What no framework can do."""
    is_gpu = params["device"] == "gpu"
    refuse(params["precision"] == "tf32" and not is_gpu, "tf32 needs a GPU")
    refuse(params["backend"] == "onednn" and is_gpu, "oneDNN is for CPUs")
    refuse(params["layout"] and not problem.has_channels, "the model has no channels to lay out")
    takes_images = problem.classes and not problem.label_shape and problem.shape[0] == 3
    is_square = len(problem.shape) == 3 and problem.shape[1] == problem.shape[2]
    is_real = params["data"] != "synthetic"
    refuse(
        is_real and not (takes_images and is_square), "ImageNet is for classifiers of square images"
    )
