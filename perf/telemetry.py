"""What sampling costs the model that it watches."""

import math
import random
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from perf import Figure
from perf._runners import pytorch_model


def slowdown(python: str, seconds: float, **params: object) -> Figure:
    """One trial, with sampling on and off in half-second turns of random order."""
    with (
        pytorch_model(python, "resnet18", mode="infer", **params) as runner,
        runner._trial() as trial,
    ):
        trial.ask()
        steps = math.ceil(0.5 / trial.ask({"do": "steps", "count": 10})["times"][-1])
        ratios, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            took = {}
            for is_on in random.sample([True, False], 2):
                trial._next_sample = time.monotonic() + (0.1 if is_on else 1000)
                took[is_on] = sum(trial.ask({"do": "steps", "count": steps})["times"])
            ratios.append(took[True] / took[False] - 1)
        trial._next_sample, before = 0, time.process_time()
        watched = sum(trial.ask({"do": "steps", "count": 20 * steps})["times"])
        share = (time.process_time() - before) / watched
        trial.finish()
    error = 1.96 * np.std(ratios) / math.sqrt(len(ratios))
    measured = f"{np.mean(ratios):+.2%} ± {error:.2%}"
    return Figure(
        "step time with telemetry",
        measured,
        f"against none, {len(ratios)} pairs; sampling takes {share:.2%} of one core",
        "0.5%",
    )


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import python_of

    yield slowdown(python_of("pytorch"), 60, batch_size=1)
