"""Exact percentiles of more numbers than memory should hold."""

import math
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

BLOCK = 1 << 19  # how many numbers are in memory at once
_DIGIT_BITS = 16
_SIGN = np.uint64(1 << 63)


class NumbersOnDisk:
    """Keeps each number as an integer that sorts as it does, and finds one digit by digit."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, values: NDArray[np.float64]) -> None:
        bits = values.view(np.uint64)
        self._file.write(np.where(bits & _SIGN, ~bits, bits | _SIGN).tobytes())
        self._count += len(values)

    def percentile(self, percent: float) -> float:
        """Interpolated linearly, as NumPy's is."""
        place = (self._count - 1) * percent / 100
        below = self._nth_smallest(math.floor(place))
        if not place % 1:
            return below
        return below + (self._nth_smallest(math.ceil(place)) - below) * (place % 1)

    def _nth_smallest(self, n: int) -> float:
        lowest, unknown_bits, candidates = 0, 64, self._count
        while candidates > BLOCK and unknown_bits:
            counts = np.zeros(1 << _DIGIT_BITS, np.int64)
            for offsets in self._offsets_from(lowest, unknown_bits):
                digits = offsets >> np.uint64(unknown_bits - _DIGIT_BITS)
                counts += np.bincount(digits.view(np.int64), minlength=len(counts))
            digit = int(np.searchsorted(counts.cumsum(), n, side="right"))
            n, candidates = n - int(counts[:digit].sum()), int(counts[digit])
            unknown_bits -= _DIGIT_BITS
            lowest += digit << unknown_bits
        if unknown_bits:
            offsets = np.concatenate(list(self._offsets_from(lowest, unknown_bits)))
            lowest += int(np.partition(offsets, n)[n])
        key = np.uint64(lowest)
        return float((key ^ _SIGN if key & _SIGN else ~key).view(np.float64))

    def _offsets_from(self, lowest: int, unknown_bits: int) -> Iterator[NDArray[np.uint64]]:
        """Of the keys that share their known digits with `lowest`. Smaller ones wrap around."""
        self._file.seek(0)
        while data := self._file.read(8 * BLOCK):
            offsets = np.frombuffer(data, np.uint64) - np.uint64(lowest)
            yield offsets[offsets <= np.uint64((1 << unknown_bits) - 1)]
