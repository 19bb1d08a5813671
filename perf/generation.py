"""`mode: generate`, as a ratio to the tokens a second of the model's own `generate`."""

from collections.abc import Iterator
from pathlib import Path

from perf import Figure
from perf.networks import ratio

MODELS = ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import SHIMS, python_of

    for model in MODELS:
        for batch_size in (1, 4):
            params = {"mode": "generate", "device": "cpu", "batch_size": batch_size}
            share = ratio(python_of("zoos"), "pytorch", f"hf:{model}", SHIMS, **params)
            yield Figure(f"{model}, {batch_size} at once", f"{share:.3f}", "of `generate`", "0.97")
