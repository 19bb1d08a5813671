"""Writes a split in a layout: shuffled across classes, on every core, in bounded memory."""

import hashlib
import math
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmark_ops.datasets.catalog import Catalog
from benchmark_ops.datasets.images import Example, prepared
from benchmark_ops.datasets.layouts import LAYOUTS
from benchmark_ops.datasets.progress import Progress
from benchmark_ops.schema.datasets import DatasetSource

_IMAGES_A_TASK = 16
_MOST_THREADS = 16


def convert(
    catalog: Catalog, variant: DatasetSource, split: str, layout: str, target: Path
) -> tuple[int, str]:
    """Returns how many images it wrote, and a digest of those that it read, with their labels."""
    count = max(1, round(len(catalog) * variant.copies))
    labels = {wnid: label for label, wnid in enumerate(catalog.classes)}
    digest = hashlib.sha256()

    def prepare(copy: int, numbers: list[int]) -> tuple[list[Example], bytes]:
        examples, seen = [], hashlib.sha256()
        for number in numbers:
            (name, wnid), content = catalog.describe(number), catalog.read(number)
            seen.update(content)
            seen.update(b"%d" % labels[wnid])
            jpeg, size = prepared(name, content, variant)
            examples.append(
                Example(f"copy{copy}_{name}" if copy else name, wnid, labels[wnid], jpeg, size)
            )
        return examples, seen.digest()

    def examples(pool: ThreadPoolExecutor, progress: Progress) -> Iterator[Example]:
        pending: deque[Future[tuple[list[Example], bytes]]] = deque()
        tasks = _tasks(len(catalog), count)
        while (task := next(tasks, None)) or pending:
            if task:
                pending.append(pool.submit(prepare, *task))
            if not task or len(pending) > 2 * threads:
                done, seen = pending.popleft().result()
                digest.update(seen)
                progress.advance(len(done))
                yield from done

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
    for copy in range(math.ceil(count / images)):
        # NumPy promises that this older generator never changes, and so neither does the digest.
        order = np.random.RandomState(copy).permutation(images)[: count - copy * images]
        for start in range(0, len(order), _IMAGES_A_TASK):
            yield copy, order[start : start + _IMAGES_A_TASK].tolist()
