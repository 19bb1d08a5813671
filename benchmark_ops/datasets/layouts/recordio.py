"""One RecordIO file with its index, as MXNet's ImageRecordIter reads it."""

import os
import re
import struct
from collections.abc import Iterable
from pathlib import Path

from benchmark_ops.datasets.images import Example
from benchmark_ops.errors import StepFailed

_MAGIC = struct.pack("<I", 0xCED7230A)
# A part of a record starts with the magic number, and then a word with its kind above its size.
_PART_HEADER = struct.Struct("<4sI")
_SIZE_BITS = 29
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_ALIGNMENT = 4
_IMAGE_HEADER = struct.Struct("<IfQQ")  # MXNet's IRHeader: a flag, the label, and two ids


def write(target: Path, split: str, examples: Iterable[Example], count: int) -> None:
    with (target / f"{split}.rec").open("wb") as file, (target / f"{split}.idx").open("w") as index:
        for number, example in enumerate(examples):
            index.write(f"{number}\t{file.tell()}\n")
            parts = _parts(_IMAGE_HEADER.pack(0, example.label, number, 0) + example.jpeg)
            for kind, part in zip(_kinds(len(parts)), parts, strict=True):
                header = _PART_HEADER.pack(_MAGIC, kind << _SIZE_BITS | len(part))
                file.writelines([header, part, bytes(_padding(len(part)))])


def is_own(name: str, split: str) -> bool:
    return bool(re.fullmatch(rf"(.*[-_])?{split}([-_].*)?\.rec", name))


def adopt(target: Path) -> int:
    """Return the number of images, and write the index, which many published files lack."""
    path, *others = sorted(target.glob("*.rec"))
    if others:
        raise StepFailed(f"both {path.name} and {others[0].name} fit: give one file as the source")
    count, end = 0, path.stat().st_size
    with path.open("rb") as file, path.with_suffix(".idx").open("w") as index:
        while (start := file.tell()) < end:
            header = file.read(_PART_HEADER.size)
            if len(header) < _PART_HEADER.size or not header.startswith(_MAGIC):
                raise StepFailed(f"{path.name} is damaged at byte {start:,}")
            _, kind_and_size = _PART_HEADER.unpack(header)
            kind, size = divmod(kind_and_size, 1 << _SIZE_BITS)
            if file.seek(size + _padding(size), os.SEEK_CUR) > end:
                raise StepFailed(f"{path.name} is truncated")
            if kind in (_WHOLE, _FIRST):
                index.write(f"{count}\t{start}\n")
                count += 1
    return count


def _parts(record: bytes) -> list[bytes]:
    """Return the record, cut wherever it holds an aligned magic number, which readers seek."""
    parts = []
    start = 0
    position = record.find(_MAGIC)
    while position >= 0:
        if position % _ALIGNMENT == 0:
            parts.append(record[start:position])
            start = position + len(_MAGIC)
        position = record.find(_MAGIC, position + 1)
    return [*parts, record[start:]]


def _kinds(parts: int) -> list[int]:
    if parts == 1:
        return [_WHOLE]
    return [_FIRST] + [_MIDDLE] * (parts - 2) + [_LAST]


def _padding(size: int) -> int:
    return -size % _ALIGNMENT
