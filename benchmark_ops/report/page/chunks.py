"""The series' numbers as bytes that pack well. assets/data.js reads them."""

import numpy as np
from numpy.typing import NDArray

from benchmark_ops.report.page.recent_runs import RecentRuns

SERIES_IN_A_CHUNK = 128  # the page unpacks a chunk when it first shows one of its series
_SMALLEST_SCALE = 1e-300  # for a series of zeros
_LAST_BYTE = np.uint32(0xFF)
_FINEST_RESOLUTION = 0.001  # the page shows tenths of a percent


def chunks(history: RecentRuns) -> dict[str, bytes]:
    """Return each chunk's points by name, and its judgements if it has any."""
    blobs = {}
    for number, start in enumerate(range(0, len(history.points), SERIES_IN_A_CHUNK)):
        rows = slice(start, start + SERIES_IN_A_CHUNK)
        value, low, high, software = np.moveaxis(history.points[rows], 2, 0)
        scale = np.maximum(np.nanmax(np.abs(value), axis=1, keepdims=True), _SMALLEST_SCALE)
        blobs[f"points-{number}"] = _points(scale, value, low, high)
        methods, resolutions = history.methods[rows], history.resolutions[rows]
        if methods.any() or not np.isnan(software).all():
            blobs[f"judgements-{number}"] = _judgements(methods, software / scale, resolutions)
    return blobs


def _points(
    scale: NDArray[np.float64],
    value: NDArray[np.float64],
    low: NDArray[np.float64],
    high: NDArray[np.float64],
) -> bytes:
    """Return the scales as float64, then values and distances to low and high as their shares."""
    shares = [value, value - low, high - value] / scale
    bits = np.ascontiguousarray(shares, "<f4").view("<u4")
    # Five digits of a distance are plenty, but an end at zero must stay exactly there.
    distances = bits[1:]
    rounded = (distances + _LAST_BYTE // 2 + 1) & ~_LAST_BYTE
    bits[1:] = np.where(low == 0, distances, rounded)
    return scale.astype("<f8").tobytes() + _byte_planes(bits)


def _judgements(
    methods: NDArray[np.uint8], software: NDArray[np.float64], resolutions: NDArray[np.float64]
) -> bytes:
    """Return a byte for each method, then the software's values and the resolutions.

    A resolution is in thousandths, since a whole number leaves most of a float's bytes empty.
    """
    thousandths = np.maximum(np.round(resolutions / _FINEST_RESOLUTION), 1)
    bits = np.ascontiguousarray([software, thousandths], "<f4").view("<u4")
    return methods.tobytes() + _byte_planes(bits)


def _byte_planes(bits: NDArray[np.uint32]) -> bytes:
    """Return every float32's first byte, then every second, and so on, which packs far better."""
    return bits.view(np.uint8).reshape(-1, bits.itemsize).T.tobytes()
