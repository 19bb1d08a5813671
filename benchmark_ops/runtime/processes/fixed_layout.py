"""Starts processes without address randomization, so that two have the same memory layout."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager

_ADDR_NO_RANDOMIZE = 0x0040000  # see personality(2)
_QUERY = -1


@contextmanager
def fixed_layout() -> Iterator[bool]:
    """Applies to what this one thread starts in the body. Yield whether the system allows it."""
    personality = ctypes.CDLL(None).personality
    usual = personality(_QUERY)
    try:
        yield personality(usual | _ADDR_NO_RANDOMIZE) != -1
    finally:
        personality(usual)


@functools.cache
def can_fix_layout() -> bool:
    """A container's default seccomp profile refuses it."""
    with fixed_layout() as is_allowed:
        return is_allowed
