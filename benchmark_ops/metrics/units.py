"""Converts between units, such as `us` and `ms`, or `MiB/s` and `GB/s`.

A unit is one part, or two parted by a slash. A part that is not in `PARTS` stands for itself. The
warehouse's view `metrics` follows the same rule, from the same table.
"""

from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    base: str  # units with the same base can be converted
    size: float  # in the base unit


def _spelled(base: str, sizes: dict[str, float]) -> dict[str, Unit]:
    """Return a unit for each spelling. A key holds one unit's spellings, parted by spaces."""
    return {name: Unit(base, size) for names, size in sizes.items() for name in names.split()}


def _prefixed(base: str, spellings: str) -> dict[str, Unit]:
    prefixes = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
    return {
        prefix + name: Unit(base, size)
        for name in spellings.split()
        for prefix, size in prefixes.items()
    }


_TIMES = {
    "ns nsec nsecs nanos nanosecond nanoseconds": 1e-9,
    "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond microseconds": 1e-6,
    "usecs micros": 1e-6,
    "ms msec msecs millis millisecond milliseconds Milliseconds": 1e-3,
    "s sec secs second seconds Second Seconds": 1.0,
    "min mins minute minutes": 60.0,
    "h hr hrs hour hours": 3600.0,
}
_BYTES = {
    "byte bytes": 1.0,
    "KiB kiB": 2.0**10,
    "MiB": 2.0**20,
    "GiB": 2.0**30,
    "TiB": 2.0**40,
}
_ENERGIES = {"uJ \N{MICRO SIGN}J": 1e-6, "mJ": 1e-3, "joules": 1.0, "Wh": 3600.0, "kWh": 3.6e6}

PARTS = {
    **_spelled("s", _TIMES),
    **_prefixed("B", "B Bytes"),
    **_spelled("B", _BYTES),
    **_prefixed("bit", "bit bits"),
    **_prefixed("bit/s", "bps"),
    **_prefixed("B/s", "Bps"),
    **_prefixed("FLOP", "FLOP"),
    **_prefixed("FLOP/s", "FLOPS"),
    **_spelled("J", {"J": 1.0, "kJ": 1e3, "MJ": 1e6} | _ENERGIES),
    **_spelled("W", {"mW": 1e-3, "W": 1.0, "kW": 1e3}),
    **_prefixed("Hz", "Hz"),
}


@lru_cache(maxsize=1000)
def parse(unit: str | None) -> Unit:
    """Return the unit's base and size. The base of no unit is the empty text."""
    above, slash, below = (unit or "").replace(" ", "").partition("/")
    numerator = PARTS.get(above, Unit(above, 1.0))
    denominator = PARTS.get(below, Unit(below, 1.0))
    return Unit(numerator.base + slash + denominator.base, numerator.size / denominator.size)


def factor(source: str | None, target: str | None) -> float | None:
    """Return what turns a value in `source` into one in `target`, or None if nothing does."""
    given, wanted = parse(source), parse(target)
    if given.base != wanted.base:
        return None
    # Rounded, since 1e-3 / 1e-6 is not quite 1000.
    return float(f"{given.size / wanted.size:.15g}")
