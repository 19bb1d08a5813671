"""Where each image of a split lies, kept small enough for 1.3 million of them."""

import os
from array import array
from pathlib import Path
from typing import NamedTuple


class _Entry(NamedTuple):
    name_end: int  # in the names, which follow each other
    wnid_number: int
    place_number: int
    offset: int
    size: int  # negative for a file of its own


_ENTRY_LENGTH = len(_Entry._fields)


class Catalog:
    def __init__(self) -> None:
        self.classes: list[str] = []  # WordNet ids, in the order of their indices
        self._names = bytearray()
        self._entries = array("q")  # each image's `_Entry`, flattened
        self._wnid_numbers: dict[str, int] = {}
        self._place_numbers: dict[Path, int] = {}
        self._wnids: list[str] = []
        self._places: list[Path] = []

    def __len__(self) -> int:
        return len(self._entries) // _ENTRY_LENGTH

    @property
    def wnids(self) -> list[str]:
        return list(self._wnid_numbers)

    def add(self, name: str, wnid: str, place: Path, offset: int = 0, size: int = -1) -> None:
        """Add the image at `offset` in the archive `place`, or without `size` in that folder."""
        self._names += os.fsencode(name)
        wnid_number = self._wnid_numbers.setdefault(wnid, len(self._wnid_numbers))
        place_number = self._place_numbers.setdefault(place, len(self._place_numbers))
        self._entries.extend(_Entry(len(self._names), wnid_number, place_number, offset, size))

    def finish(self, classes: list[str]) -> None:
        """Make the images readable, once all are added."""
        self.classes = sorted(classes)
        self._wnids = list(self._wnid_numbers)
        self._places = list(self._place_numbers)

    def describe(self, number: int) -> tuple[str, str]:
        """Return the image's name and WordNet id."""
        entry = self._entry(number)
        name_start = self._entry(number - 1).name_end if number else 0
        name = os.fsdecode(bytes(self._names[name_start : entry.name_end]))
        return name, self._wnids[entry.wnid_number]

    def read(self, number: int) -> bytes:
        entry = self._entry(number)
        place = self._places[entry.place_number]
        if entry.size < 0:
            name, _ = self.describe(number)
            return (place / name).read_bytes()
        with place.open("rb", buffering=0) as archive:
            return os.pread(archive.fileno(), entry.size, entry.offset)

    def _entry(self, number: int) -> _Entry:
        start = number * _ENTRY_LENGTH
        return _Entry(*self._entries[start : start + _ENTRY_LENGTH])
