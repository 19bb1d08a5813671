"""TFRecord shards of `tf.train.Example`, as tf_cnn_benchmarks and the model garden read them."""

import re
import struct
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import google_crc32c

from benchmark_ops.datasets.images import Example
from benchmark_ops.datasets.layouts.shards import shards
from benchmark_ops.errors import StepFailed

_PREFIXES = {"train": "train", "val": "validation"}


def write(target: Path, split: str, examples: Iterable[Example], count: int) -> None:
    for number, total, shard in shards(examples, count):
        with (target / f"{_PREFIXES[split]}-{number:05}-of-{total:05}").open("wb") as file:
            for record in map(_encoded, shard):
                length = struct.pack("<Q", len(record))
                file.writelines([length, _masked_crc(length), record, _masked_crc(record)])


def is_own(name: str, split: str) -> bool:
    return bool(re.fullmatch(rf"{_PREFIXES[split]}-\d+-of-\d+(\.tfrecords?)?", name))


def adopt(target: Path) -> int:
    count, paths = 0, sorted(target.glob("*-of-*"))
    if len(paths) != int(paths[0].stem.rpartition("-")[2]):
        raise StepFailed(
            f"the source has {len(paths)} of the shards that {paths[0].name} belongs to"
        )
    for path in paths:
        if not (end := path.stat().st_size):
            raise StepFailed(f"{path.name} is empty")
        with path.open("rb") as file:
            while header := file.read(12):
                if header[8:] != _masked_crc(header[:8]):
                    raise StepFailed(f"{path.name} is damaged at byte {file.tell():,}")
                if (size := struct.unpack("<Q", header[:8])[0] + 4) > end - file.tell():
                    raise StepFailed(f"{path.name} is truncated")
                file.seek(size, 1)
                count += 1
    return count


def _masked_crc(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _encoded(example: Example) -> bytes:
    """Example > Features > a map of Feature. The image is last, so that it is copied only once."""
    features: dict[str, int | bytes] = {
        "image/class/label": example.label + 1,  # TensorFlow keeps 0 for the background
        "image/class/synset": example.wnid.encode(),
        "image/filename": example.name.encode(errors="replace"),
        "image/format": b"JPEG",
        "image/colorspace": b"RGB",
        "image/channels": 3,
        "image/width": example.size[0],
        "image/height": example.size[1],
    }
    small = b"".join(
        _entry(name, 3, len(number := _varint(value))) + number
        if isinstance(value, int)
        else _entry(name, 1, len(value)) + value
        for name, value in features.items()
    )
    head = small + _entry("image/encoded", 1, len(example.jpeg))
    return _field(1, len(head) + len(example.jpeg)) + head + example.jpeg


@lru_cache(maxsize=1024)
def _entry(name: str, kind: int, size: int) -> bytes:
    """All of a map entry but its `size` bytes of value. `kind` is 1 for bytes, 3 for integers."""
    head = b""
    for field in (1, kind, 2):
        head = _field(field, len(head) + size) + head
    head = _field(1, len(name)) + name.encode() + head
    return _field(1, len(head) + size) + head


def _field(number: int, size: int) -> bytes:
    return bytes([number << 3 | 2]) + _varint(size)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
