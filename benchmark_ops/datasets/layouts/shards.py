"""Shares a split's examples out evenly among files."""

import itertools
import math
from collections.abc import Iterable, Iterator

from benchmark_ops.datasets.images import Example

_IMAGES_A_SHARD = 1252  # which gives the training split its usual 1,024 shards
_FEWEST = 8  # so that readers have something to share out


def shards(examples: Iterable[Example], count: int) -> Iterator[tuple[int, int, Iterator[Example]]]:
    """Yield each shard's number, how many there are, and its examples."""
    wanted = max(_FEWEST, math.ceil(count / _IMAGES_A_SHARD))
    total = min(wanted, count)
    rest = iter(examples)
    for number in range(total):
        size = count * (number + 1) // total - count * number // total
        yield number, total, itertools.islice(rest, size)
