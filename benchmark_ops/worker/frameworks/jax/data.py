"""ImageNet from a folder of classes. JAX has no loader, and cannot fork, so threads decode it."""

from __future__ import annotations

import itertools
import random
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Callable

import jax
import numpy as np
from jax import numpy as jnp

from benchmark_ops.worker.frameworks import DEVIATION, MEAN
from benchmark_ops.worker.frameworks.image_folder import ImageFolder


def image_batches(
    job: dict[str, Any], size: int, side: int, layout: str, dtype: Any, once: bool
) -> Iterator[Any]:
    images = ImageFolder(job, side, is_whole=once)

    def load(indices: list[int]) -> Any:
        pixels, labels = zip(*(images[index] for index in indices))
        return jax.device_put((np.stack(pixels), np.array(labels, np.int32)))

    order = iter(range(len(images))) if once else _shuffled_without_end(len(images))
    batches = iter(lambda: list(itertools.islice(order, size)), [])
    workers, prefetch = job["params"]["workers"], job["params"]["prefetch"]
    loaded = _in_threads(load, batches, workers, prefetch) if workers else map(load, batches)
    for pixels, labels in loaded:
        yield _normalised(pixels, layout, dtype), labels


def _shuffled_without_end(count: int) -> Iterator[int]:
    while True:
        yield from random.sample(range(count), count)


def _in_threads(
    load: Callable[[Any], Any], batches: Iterable[Any], workers: int, prefetch: int
) -> Iterator[Any]:
    """Yield in order. Each thread is `prefetch` batches ahead."""
    pool = ThreadPoolExecutor(workers)
    submitted = (pool.submit(load, batch) for batch in batches)
    try:
        ahead = deque(itertools.islice(submitted, workers * prefetch))
        while ahead:
            batch = ahead.popleft().result()
            ahead.extend(itertools.islice(submitted, 1))
            yield batch
    finally:
        pool.shutdown(cancel_futures=True)


@partial(jax.jit, static_argnums=(1, 2))
def _normalised(pixels: Any, layout: str, dtype: Any) -> Any:
    x = ((pixels - jnp.array(MEAN)) / jnp.array(DEVIATION)).astype(dtype)
    return x if layout == "channels_last" else jnp.moveaxis(x, -1, 1)
