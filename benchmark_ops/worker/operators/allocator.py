"""Keeps the C library from handing an operator's output back to the kernel after each call."""

from __future__ import annotations

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # see mallopt(3)
_LARGEST_HEAP_BLOCK = 32 << 20  # glibc's own limit; a larger one is mapped anew each time
_KEPT_BYTES = 1 << 30


def keep_freed_memory() -> bool:
    """Return whether it could.

    Whether glibc trims its heap depends on where a block happens to lie, and the page faults
    that follow make a call up to six times slower in some processes.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)  # musl has none
    if mallopt is None:
        return False
    mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
    return bool(mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES))
