"""Tar shards of KEY.jpg and KEY.cls, as WebDataset reads them."""

import io
import re
import tarfile
from collections.abc import Iterable
from pathlib import Path

from benchmark_ops.datasets.images import Example
from benchmark_ops.datasets.layouts.shards import shards
from benchmark_ops.datasets.tars import members


def write(target: Path, split: str, examples: Iterable[Example], count: int) -> None:
    for number, _, shard in shards(examples, count):
        with tarfile.open(target / f"{split}-{number:06}.tar", "w") as archive:
            for example in shard:
                # A key ends at its first dot.
                key = f"{example.wnid}/{example.name.rpartition('.')[0]}".replace(".", "_")
                for ending, content in (("jpg", example.jpeg), ("cls", b"%d" % example.label)):
                    member = tarfile.TarInfo(f"{key}.{ending}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))


def is_own(name: str, split: str) -> bool:
    return bool(re.fullmatch(rf"(.*[-_])?{split}(idation)?-\d+\.tar", name))


def adopt(target: Path) -> int:
    count = 0
    for path in target.glob("*.tar"):
        with path.open("rb") as file:
            for member in members(file, 0, path.stat().st_size, path.name):
                if member.name.endswith(".cls"):
                    count += 1
    return count
