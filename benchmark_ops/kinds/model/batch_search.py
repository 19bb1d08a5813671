"""Finds the largest batch that fits in memory."""

from collections.abc import Callable

from benchmark_ops.runtime.processes.failures import CaseFailed

LARGEST_BATCH = 1 << 16


def largest_batch(peak_memory: Callable[[int], float], host_limit: float) -> int:
    """To within 2%. `peak_memory` tries a size, and raises `CaseFailed` if the device is full.

    A GPU says when it is full. The host kills some process instead, so a size that the last two
    peaks predict to pass `host_limit` is never tried.
    """
    peaks: list[tuple[int, float]] = []

    def fits(size: int) -> bool:
        if len(peaks) > 1:
            (smaller, lower), (larger, higher) = peaks[-2:]
            if higher + (size - larger) * (higher - lower) / (larger - smaller) > host_limit:
                return False
        try:
            peak = peak_memory(size)
        except CaseFailed as failure:
            if failure.status not in ("out_of_memory", "gpu_out_of_memory"):
                raise
            return False
        if peak <= host_limit:
            peaks.append((size, peak))
        return peak <= host_limit

    # From 2, because batch normalisation cannot train on a single sample's single pixel.
    fitting, too_large = 0, 2
    while too_large <= LARGEST_BATCH and fits(too_large):
        fitting, too_large = too_large, 2 * too_large
    while fitting < LARGEST_BATCH and too_large - fitting > max(1, fitting // 50):
        middle = (fitting + too_large) // 2
        fitting, too_large = (middle, too_large) if fits(middle) else (fitting, middle)
    if not fitting:
        raise CaseFailed("out_of_memory", "not even a batch of 1 fits")
    return fitting
