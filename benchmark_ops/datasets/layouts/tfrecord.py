"""TFRecord shards of `tf.train.Example`, as tf_cnn_benchmarks and the model garden read them."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path

import google_crc32c

from benchmark_ops.datasets.images import Example
from benchmark_ops.datasets.layouts.shards import shards
from benchmark_ops.errors import StepFailed
from benchmark_ops.records.protobuf import message_classes

_PREFIXES = {"train": "train", "val": "validation"}
# A record is its length, the length's checksum, its bytes, and their checksum.
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_MASK_DELTA = 0xA282EAD8  # TensorFlow's, so that data that holds checksums is checked well too

# TensorFlow's example.proto, as far as an image fills it. Its map is declared as the list of
# entries that it is on the wire, since a map has no fixed order, and these bytes get digests.
_MESSAGES = {
    "Example": ["Features features = 1"],
    "Features": ["repeated Entry feature = 1"],
    "Entry": ["string key = 1", "Feature value = 2"],
    "Feature": ["BytesList bytes_list = 1", "Int64List int64_list = 3"],
    "BytesList": ["repeated bytes value = 1"],
    "Int64List": ["repeated int64 value = 1"],
}
_ExampleMessage = message_classes("example.proto", _MESSAGES)["Example"]


def write(target: Path, split: str, examples: Iterable[Example], count: int) -> None:
    for number, total, shard in shards(examples, count):
        with (target / f"{_PREFIXES[split]}-{number:05}-of-{total:05}").open("wb") as file:
            for record in map(_encoded, shard):
                length = _LENGTH.pack(len(record))
                file.writelines([length, _masked_crc(length), record, _masked_crc(record)])


def is_own(name: str, split: str) -> bool:
    return bool(re.fullmatch(rf"{_PREFIXES[split]}-\d+-of-\d+(\.tfrecords?)?", name))


def adopt(target: Path) -> int:
    paths = sorted(target.glob("*-of-*"))
    expected_shards = int(paths[0].stem.rpartition("-")[2])
    if len(paths) != expected_shards:
        raise StepFailed(
            f"the source has {len(paths)} of the shards that {paths[0].name} belongs to"
        )
    return sum(map(_count_records, paths))


def _count_records(path: Path) -> int:
    end = path.stat().st_size
    if not end:
        raise StepFailed(f"{path.name} is empty")
    count = 0
    with path.open("rb") as file:
        while length := file.read(_LENGTH.size):
            if file.read(_CHECKSUM.size) != _masked_crc(length):
                raise StepFailed(f"{path.name} is damaged at byte {file.tell():,}")
            next_record = file.tell() + _LENGTH.unpack(length)[0] + _CHECKSUM.size
            if next_record > end:
                raise StepFailed(f"{path.name} is truncated")
            file.seek(next_record)
            count += 1
    return count


def _masked_crc(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    rotated = crc >> 15 | crc << 17
    return _CHECKSUM.pack((rotated + _MASK_DELTA) & 0xFFFFFFFF)


def _encoded(example: Example) -> bytes:
    """Return the image and its label as a serialized `tf.train.Example`."""
    width, height = example.size
    features: dict[str, int | bytes] = {
        "image/class/label": example.label + 1,  # TensorFlow keeps 0 for the background
        "image/class/synset": example.wnid.encode(),
        "image/filename": example.name.encode(errors="replace"),
        "image/format": b"JPEG",
        "image/colorspace": b"RGB",
        "image/channels": 3,
        "image/width": width,
        "image/height": height,
        "image/encoded": example.jpeg,
    }
    message = _ExampleMessage()
    entries = message.features.feature
    for name, value in features.items():
        feature = entries.add(key=name).value
        if isinstance(value, int):
            feature.int64_list.value.append(value)
        else:
            feature.bytes_list.value.append(value)
    record: bytes = message.SerializeToString()
    return record
