"""A second build beside tonight's. In a pod, an init container has copied it out of its image."""

import hashlib
from pathlib import Path

from benchmark_ops.records import Pin

COPIES = "/tmp/benchmark-ops-builds"


def copy_of(pin: Pin) -> tuple[str, str]:
    """The folder in the pin's image that holds its interpreter, and where a pod finds the copy."""
    assert pin.image and pin.python
    name = hashlib.sha256(f"{pin.image.pinned} {pin.python}".encode()).hexdigest()[:12]
    return str(Path(pin.python).parent.parent), f"{COPIES}/{name}"


def needs_a_copy(pin: Pin | None, own: Pin | None) -> bool:
    if not (pin and pin.python and pin.image and own and own.image):
        return False
    return pin.image.pinned != own.image.pinned


def beside(pin: Pin | None, own: Pin | None) -> Pin | None:
    """`pin`, as it can be used where `own` runs."""
    if not pin or not needs_a_copy(pin, own):
        return pin
    source, copy = copy_of(pin)
    python = Path(copy, Path(pin.python or "").relative_to(source))
    error = None if python.exists() else f"{source} could not be copied out of its image"
    return pin.model_copy(update={"python": str(python), "error": error})
