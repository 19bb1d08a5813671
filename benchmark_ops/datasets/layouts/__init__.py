"""The ways to lay a split out on disk. Each module here is a `Layout`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from benchmark_ops.datasets.images import Example
from benchmark_ops.datasets.layouts import folder, recordio, tfrecord, webdataset


class Layout(Protocol):
    def write(self, target: Path, split: str, examples: Iterable[Example], count: int) -> None: ...

    def is_own(self, name: str, split: str) -> bool:
        """Return whether a source's file is already part of the split in this layout."""

    def adopt(self, target: Path) -> int:
        """Return how many images such files in `target` hold, and add what they lack."""


LAYOUTS: dict[str, Layout] = {
    "folder": folder,
    "tfrecord": tfrecord,
    "recordio": recordio,
    "webdataset": webdataset,
}
