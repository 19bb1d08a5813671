"""Waits for the devices that a user's own code has given work."""

from __future__ import annotations

from typing import Any, Callable

from benchmark_ops.worker.frameworks import frameworks_in_use


def has_devices() -> bool:
    """Return whether a library is imported whose calls may return before their work is done."""
    return bool(frameworks_in_use())


def wait_for_devices() -> Callable[[Any], None]:
    """Return a function that waits, given a call's value, until the call's work is done."""
    frameworks = frameworks_in_use()

    def wait(returned: Any) -> None:
        for framework in frameworks:
            framework.wait(returned)

    return wait
