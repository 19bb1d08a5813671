"""Writes a split in a layout: shuffled across classes, on every core, in bounded memory."""

import hashlib
import math
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmark_ops.datasets.catalog import Catalog
from benchmark_ops.datasets.images import Example, prepared
from benchmark_ops.datasets.layouts import LAYOUTS
from benchmark_ops.datasets.progress import Progress
from benchmark_ops.schema.datasets import DatasetSource

_IMAGES_A_TASK = 16  # never change it: a data set's digest is made from those of its tasks
_MOST_THREADS = 16
_TASKS_A_THREAD = 2  # one to work on and one waiting, which bounds the memory


class _Batch(NamedTuple):
    examples: list[Example]
    digest: bytes  # of the images as they were read, with their labels


def convert(
    catalog: Catalog, variant: DatasetSource, split: str, layout: str, target: Path
) -> tuple[int, str]:
    """Return how many images it wrote, and a digest of those that it read, with their labels."""
    count = max(1, round(len(catalog) * variant.copies))
    labels = {wnid: label for label, wnid in enumerate(catalog.classes)}
    digest = hashlib.sha256()

    def prepare(copy: int, numbers: list[int]) -> _Batch:
        examples = []
        batch_digest = hashlib.sha256()
        for number in numbers:
            name, wnid = catalog.describe(number)
            content = catalog.read(number)
            batch_digest.update(content)
            batch_digest.update(b"%d" % labels[wnid])
            jpeg, size = prepared(name, content, variant)
            if copy:
                name = f"copy{copy}_{name}"
            examples.append(Example(name, wnid, labels[wnid], jpeg, size))
        return _Batch(examples, batch_digest.digest())

    def batches(pool: ThreadPoolExecutor) -> Iterator[_Batch]:
        pending: deque[Future[_Batch]] = deque()
        for copy, numbers in _tasks(len(catalog), count):
            pending.append(pool.submit(prepare, copy, numbers))
            if len(pending) > _TASKS_A_THREAD * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def examples(pool: ThreadPoolExecutor, progress: Progress) -> Iterator[Example]:
        for batch in batches(pool):
            digest.update(batch.digest)
            progress.advance(len(batch.examples))
            yield from batch.examples

    # Threads do, since reading, hashing and Pillow's codecs all release the interpreter's lock.
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with (
        ThreadPoolExecutor(threads) as pool,
        Progress(f"writing {layout}", count, "images") as progress,
    ):
        LAYOUTS[layout].write(target, split, examples(pool, progress), count)
    (target / "classes.txt").write_text("".join(f"{wnid}\n" for wnid in catalog.classes))
    return count, digest.hexdigest()


def _tasks(images: int, count: int) -> Iterator[tuple[int, list[int]]]:
    """Yield which copy of the split each task belongs to, and the numbers of its images."""
    for copy in range(math.ceil(count / images)):
        # NumPy promises that this older generator never changes, and so neither does the digest.
        order = np.random.RandomState(copy).permutation(images)[: count - copy * images]
        for start in range(0, len(order), _IMAGES_A_TASK):
            yield copy, order[start : start + _IMAGES_A_TASK].tolist()
